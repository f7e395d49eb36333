"""Reading the TOML file of rules and webhooks. No message quotes a value, since a misplaced one may be a secret."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from schemas.errors import TamizError
from stream_app.alerts.rules import PileOnRule, PostRule, RepeatOffenderRule, Rule
from stream_app.alerts.webhooks.endpoint import Endpoint
from stream_app.settings.sources import closest

DEFAULT_RULES: Final = Path(__file__).with_name("default_rules.toml")
_KINDS: Final[dict[str, type[Rule]]] = {
    "post": PostRule,
    "pile_on": PileOnRule,
    "repeat_offender": RepeatOffenderRule,
}
_Model = TypeVar("_Model", bound=BaseModel)
_Table = dict[str, Any]


class RulesError(TamizError):
    pass


class RuleFile(NamedTuple):
    rules: list[Rule]
    webhooks: list[Endpoint]


def read_rules(path: Path | None) -> RuleFile:
    path = path or DEFAULT_RULES
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise RulesError(f"cannot read the rules in {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise RulesError(f"{path} is not valid TOML: {error}") from None
    for key in document:
        if key not in ("rule", "webhook"):
            raise RulesError(f"{path}: {_unknown(key, ('rule', 'webhook'))}")
    rules = [_rule(table, where) for table, where in _tables(document, "rule", path)] or read_rules(None).rules
    names = [rule.name for rule in rules]
    webhooks = [_webhook(table, where, names) for table, where in _tables(document, "webhook", path)]
    for things, named in (("rules", names), ("webhooks", [webhook.name for webhook in webhooks])):
        for name, count in Counter(named).items():
            if count > 1:
                raise RulesError(f"{path}: {count} {things} are named {name}; give each its own name")
    return RuleFile(rules, webhooks)


def _tables(document: _Table, key: str, path: Path) -> Iterator[tuple[_Table, str]]:
    tables = document.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise RulesError(f"{path}: start each {key} with [[{key}]], in double brackets")
    for number, table in enumerate(tables, 1):
        yield {name.replace("-", "_"): value for name, value in table.items()}, f"{path}, {key} {number}"


def _rule(table: _Table, where: str) -> Rule:
    kind = str(table.get("kind")).strip().lower().replace("-", "_").replace(" ", "_")
    if kind not in _KINDS:
        raise RulesError(f"{where}: kind should be one of {', '.join(_KINDS)}")
    return _validated(_KINDS[kind], {"name": kind.replace("_", "-")} | table | {"kind": kind}, where)


def _webhook(table: _Table, where: str, rules: Collection[str]) -> Endpoint:
    webhook = _validated(Endpoint, table, where)
    for name in sorted(webhook.rules or ()):
        if name not in rules:
            raise RulesError(f"{where}: rules: {_unknown(name, rules)}")
    return webhook


def _unknown(key: str, keys: Collection[str]) -> str:
    close = closest(key, keys)
    return f"there is no {key}; " + (f"did you mean {close}?" if close else f"choose from {', '.join(keys)}")


def _validated(model: type[_Model], table: _Table, where: str) -> _Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        # A misspelt key comes first, as it explains a missing one.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = str(problem["loc"][0]) if problem["loc"] else ""
    said = {
        "extra_forbidden": _unknown(key, model.model_fields),
        "missing": f"{key} is required",
        "too_short": f"{key} should not be empty",
        "frozen_set_type": f"{key} should be a list of names",
    }
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    raise RulesError(f"{where}: {said.get(problem['type'], f'{key}: {message}' if key else message)}")
