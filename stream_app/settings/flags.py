"""A command's flags and help, made from the fields of its settings."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from pydantic.fields import FieldInfo

from stream_app.commands import command_module, settings_class
from stream_app.settings.base import PREFIX, CommandSettings, Positional, choices_of, default_of, flag_of, kind_of
from stream_app.settings.sources import SettingsError, closest

_EPILOG = (
    f"Every flag is also a variable (--log-level is {PREFIX}LOG_LEVEL) and a key in the --config file (log_level)."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message} (see {self.prog} --help)")


def _placeholder(name: str, field: FieldInfo) -> str:
    if choices := choices_of(field):
        return "|".join(choices)
    if kind_of(field) == "map":
        return "NAME=VALUE"
    if field.annotation in (int, int | None):
        return "N"
    return name.rstrip("_").rsplit("_", 1)[-1].upper()


def _add(group: argparse._ArgumentGroup, name: str, field: FieldInfo) -> None:
    kind, default, key = kind_of(field), default_of(field), name.rstrip("_")
    note = " Required." if field.is_required() else f" Default: {default}." if default else ""
    text = ((field.description or "") + note).replace("%", "%%")
    if kind == "secret":
        text += f" A file that holds it; or set {PREFIX}{name.upper()}."
        group.add_argument(f"{flag_of(name)}-file", metavar="FILE", help=text)
    elif Positional in field.metadata:
        # Never required here: the environment or the file may give it.
        group.add_argument(key, nargs="*" if kind == "list" else "?", metavar=_placeholder(name, field), help=text)
    elif kind == "switch":
        group.add_argument(flag_of(name), action=argparse.BooleanOptionalAction, help=text)
    else:
        many: dict[str, Any] = {"nargs": "+", "action": "extend"} if kind != "single" else {}
        group.add_argument(flag_of(name), metavar=_placeholder(name, field), help=text, **many)


def _parser(command: str) -> _Parser:
    fields = settings_class(command).model_fields
    arguments = [name for name, field in fields.items() if Positional in field.metadata]
    shown = [(_placeholder(name, fields[name]), fields[name].is_required()) for name in arguments]
    parser = _Parser(
        prog=f"tamiz {command}",
        usage=" ".join(["%(prog)s", *(name if needed else f"[{name}]" for name, needed in shown), "[flags]"]),
        description=command_module(command).__doc__,
        epilog=_EPILOG,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        add_help=False,
    )
    groups = {owner: parser.add_argument_group(owner) for owner in ("this command", "shared settings", "general")}
    for name, field in fields.items():
        own = name in vars(settings_class(command)).get("__annotations__", ()) or name in arguments
        owner = "general" if name in CommandSettings.model_fields else "this command" if own else "shared settings"
        _add(groups[owner], name, field)
    groups["general"].add_argument("--config", type=Path, metavar="FILE", help="A TOML file of settings.")
    groups["general"].add_argument("-h", "--help", action="help", help="Show this help.")
    return parser


def _refuse(parser: _Parser, command: str, word: str) -> NoReturn:
    if not word.startswith("--"):
        parser.error("too many arguments")
    flag = word.partition("=")[0]
    fields = settings_class(command).model_fields
    name = flag[2:].replace("-", "_")
    if name in fields and kind_of(fields[name]) == "secret":
        parser.error(f"other users could read a secret in a flag: set {PREFIX}{name.upper()} or use {flag}-file")
    close = closest(flag, [flag_of(name) for name in fields if Positional not in fields[name].metadata])
    parser.error(f"there is no flag {flag}" + (f"; did you mean {close}?" if close else ""))


def parse_flags(command: str, words: Sequence[str]) -> dict[str, Any]:
    """The settings given on the command line, by key."""
    parser = _parser(command)
    given, rest = parser.parse_known_intermixed_args(words)
    if rest:
        _refuse(parser, command, next((word for word in rest if word.startswith("--")), rest[0]))
    flags = {key: value for key, value in vars(given).items() if value != []}
    for name, field in settings_class(command).model_fields.items():
        if isinstance(values := flags.get(name.rstrip("_")), list) and Positional not in field.metadata:
            # A comma separates values, unless a space follows it as in a label such as "hate, severe".
            flags[name.rstrip("_")] = [part for value in values for part in re.split(r",(?! )", value) if part]
    return flags
