"""What every command's settings have in common, and how a field's type decides its spelling."""

import json
from collections.abc import Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Final, Literal, Union, get_args, get_origin

from pydantic import Field, SecretStr, model_validator
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, SettingsConfigDict

PREFIX: Final = "TAMIZ_"
Positional: Final = object()
"""Marks a field as an argument without a flag: `file: Annotated[Path, Positional]`."""

Kind = Literal["single", "switch", "list", "map", "secret"]


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for option in get_args(annotation) for each in _alternatives(option)]
    return [] if annotation is NoneType else [annotation]


def kind_of(field: FieldInfo) -> Kind:
    types = {get_origin(each) or each for each in _alternatives(field.annotation)}
    if SecretStr in types:
        return "secret"
    if types & {list, tuple, set, frozenset, Sequence}:
        return "list"
    if types & {dict, Mapping}:
        return "map"
    return "switch" if types == {bool} else "single"


def choices_of(field: FieldInfo) -> list[str]:
    """The values that a field allows, or none if it is open."""
    choices: list[str] = []
    for each in _alternatives(field.annotation):
        if get_origin(each) is Literal:
            choices += map(str, get_args(each))
        elif isinstance(each, type) and issubclass(each, Enum):
            choices += (str(member.value) for member in each)
        else:
            return []
    return choices


def default_of(field: FieldInfo) -> str | None:
    """The default as a user would type it, or None if there is nothing to show."""
    value = None if field.is_required() else field.get_default(call_default_factory=True, validated_data={})
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        value = ",".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None or value == "" else str(value)


def flag_of(name: str) -> str:
    # A trailing underscore lets a field be named after a keyword: `from_` is `--from`.
    return "--" + name.rstrip("_").replace("_", "-")


def _collection(name: str, kind: Kind, value: Any) -> Any:
    if isinstance(value, str):
        if value.startswith(('["', '{"', "[]", "{}")):
            return json.loads(value)
        value = [item.strip() for item in value.split(",") if item.strip()]
    if kind == "map" and isinstance(value, list):
        if not all(isinstance(item, str) and "=" in item for item in value):
            raise ValueError(f"{flag_of(name)} takes NAME=VALUE pairs")
        return dict(item.split("=", 1) for item in value)
    return value


class CommandSettings(BaseSettings):
    # Typed loosely, so that mixins with a plain pydantic config can stand beside this class.
    model_config: ClassVar[Any] = SettingsConfigDict(
        frozen=True,
        env_prefix=PREFIX,
        env_ignore_empty=True,
        enable_decoding=False,
        hide_input_in_errors=True,
        protected_namespaces=(),
        defer_build=True,
    )

    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least severe log shown.")
    log_format: Literal["auto", "text", "json"] = Field(
        "auto", description="How logs are written to stderr; auto is text on a terminal and JSON otherwise."
    )

    @model_validator(mode="before")
    @classmethod
    def _read_collections(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Lists may be spelt `a,b` and maps `a=1,b=2`."""
        kinds = {name: kind_of(cls.model_fields[name]) for name in values if name in cls.model_fields}
        return values | {
            name: _collection(name, kind, values[name]) for name, kind in kinds.items() if kind in ("list", "map")
        }
