"""Gather one command's settings from the TOML file, the environment and the flags; each overrides the one before."""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from schemas.errors import TamizError
from stream_app.commands import COMMANDS, settings_class
from stream_app.settings.base import PREFIX, CommandSettings, Positional, flag_of, kind_of


class SettingsError(TamizError):
    pass


class Given(NamedTuple):
    name: str
    value: Any
    origin: str


def keys_of(settings: type[CommandSettings]) -> dict[str, str]:
    """The names that a user may set, each with its field. A secret may also be named by the file that holds it."""
    keys = {name.rstrip("_"): name for name in settings.model_fields}
    return keys | {f"{name}_file": name for name, field in settings.model_fields.items() if kind_of(field) == "secret"}


def _set_elsewhere(key: str) -> bool:
    return any(key in keys_of(settings_class(command)) for command in COMMANDS)


def closest(key: str, keys: Collection[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(key, keys, n=1, cutoff=cutoff)), None)


def _unknown(key: str, where: str, keys: Collection[str]) -> SettingsError:
    close = closest(key, keys)
    return SettingsError(f"{where}: there is no setting {key}" + (f"; did you mean {close}?" if close else ""))


def _from_file(path: Path, command: str, keys: Collection[str]) -> Iterator[Given]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    sections = {name: table.pop(name) for name in COMMANDS if isinstance(table.get(name), dict)}
    for spelt, value in table.items():
        key = spelt.replace("-", "_")
        if key in keys:
            yield Given(key, value, f"{spelt} in {path}")
        elif not _set_elsewhere(key):
            raise _unknown(spelt, str(path), {each for name in COMMANDS for each in keys_of(settings_class(name))})
    for spelt, value in sections.get(command, {}).items():
        key = spelt.replace("-", "_")
        if key not in keys:
            raise _unknown(spelt, f"[{command}] in {path}", keys)
        yield Given(key, value, f"{spelt} under [{command}] in {path}")


def _from_environment(keys: Collection[str]) -> Iterator[Given]:
    for variable, value in os.environ.items():
        key = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or not value:
            continue
        if key in keys:
            yield Given(key, value, variable)
        # Only near misses are refused: Kubernetes adds variables such as TAMIZ_SERVICE_HOST of its own.
        elif (close := closest(key, keys, cutoff=0.88)) and not _set_elsewhere(key):
            raise SettingsError(f"there is no setting {variable}; did you mean {PREFIX}{close.upper()}?")


def _secret_in(given: Given) -> str:
    try:
        secret = Path(str(given.value)).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not text"
        raise SettingsError(f"{given.origin}: cannot read the file ({cause})") from None
    if not secret:
        raise SettingsError(f"{given.origin}: the file is empty")
    return secret


def _spelling(settings: type[CommandSettings], name: str) -> str:
    field = settings.model_fields[name]
    if kind_of(field) == "secret":
        return PREFIX + name.upper()
    return name.upper() if Positional in field.metadata else flag_of(name)


def _explain(error: ValidationError, settings: type[CommandSettings], origins: dict[str, str]) -> str:
    """Say what is wrong and where it was set. Values are left out, since a misplaced one may be a secret."""
    problems: dict[str, str] = {}
    for problem in error.errors():
        name = str(problem["loc"][0]) if problem["loc"] else ""
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if name in settings.model_fields:
            where = origins.get(name) or _spelling(settings, name)
            message = f"{where} is required" if problem["type"] == "missing" else f"{where}: {message}"
        problems.setdefault(name, message)
    return "; ".join(problems.values())


def load_settings(command: str, flags: dict[str, Any], config: Path | None = None) -> CommandSettings:
    settings = settings_class(command)
    keys = keys_of(settings)
    config = config or (Path(named) if (named := os.environ.get(f"{PREFIX}CONFIG")) else None)
    given = [
        *(_from_file(config, command, keys) if config else ()),
        *_from_environment(keys),
        *(Given(key, value, flag_of(key) if key != keys[key] else "") for key, value in flags.items()),
    ]
    last = {keys[each.name]: each for each in given}
    values: dict[str, Any] = {
        name: _secret_in(each) if each.name == f"{name}_file" else each.value for name, each in last.items()
    }
    try:
        return settings(**values)
    except ValidationError as error:
        raise SettingsError(_explain(error, settings, {name: each.origin for name, each in last.items()})) from None
