"""A post in Tamiz's own shape. Every platform's payload is turned into this."""

from datetime import datetime
from typing import Annotated, Any, Final

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    GetPydanticSchema,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    StringConstraints,
    WithJsonSchema,
)
from pydantic_core import core_schema

from schemas.moments import read_moment, read_zone

MAX_RECORD_BYTES: Final = 1 << 20
MAX_TEXT_CHARACTERS: Final = 65_536
# These keep the largest event under Kafka's default limit of 1 MB.
MAX_ID_CHARACTERS: Final = 512
MAX_ATTRIBUTES: Final = 200
MAX_ATTRIBUTE_CHARACTERS: Final = 256


def _digits(value: object) -> str:
    # Data frames write 17 as 17.0. Past 2**53 a float has lost digits, and would name another post.
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        digits = str(int(value))
        if len(digits) <= MAX_ID_CHARACTERS:
            return digits
    raise ValueError("not an id")


def _id_schema(*_: object) -> core_schema.CoreSchema:
    string = core_schema.str_schema(min_length=1, max_length=MAX_ID_CHARACTERS, strict=True)
    return core_schema.union_schema(
        [string, core_schema.no_info_plain_validator_function(_digits)], mode="left_to_right"
    )


def _either(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


Id = Annotated[str, GetPydanticSchema(_id_schema), _either("string", "integer")]
Moment = Annotated[datetime, PlainValidator(read_moment), _either("string", "number")]
ZoneName = Annotated[StrictStr, AfterValidator(lambda name: read_zone(name).key)]
PlatformName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]
Count = Annotated[int, Field(ge=0, lt=2**63)]
AttributeName = Annotated[str, Field(max_length=100)]
AttributeValue = (
    StrictBool
    | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]
    | Annotated[float, Field(strict=True, allow_inf_nan=False)]
    | Annotated[StrictStr, Field(max_length=MAX_ATTRIBUTE_CHARACTERS)]
    | None
)


class Post(BaseModel, frozen=True, hide_input_in_errors=True):
    """A post in Tamiz's own shape. Unknown fields are ignored; a bad optional field is left out, with a warning."""

    id: Id
    text: StrictStr = Field(max_length=MAX_TEXT_CHARACTERS)
    created_at: Moment | None = Field(None, description="ISO 8601, Twitter's form, or epoch seconds or milliseconds.")
    timezone: ZoneName | None = Field(None, description="The author's IANA time zone.")
    lang: Annotated[StrictStr, Field(max_length=35)] | None = Field(None, description="A BCP 47 tag, such as es.")
    platform: PlatformName | None = None
    instance: Id | None = Field(None, description="The author's server, on a federated platform.")
    author_id: Id | None = None
    target_id: Id | None = Field(None, description="The account that it answers or first mentions.")
    target_instance: Id | None = Field(None, description="That account's server, on a federated platform.")
    thread_id: Id | None = None
    is_reply: bool | None = None
    is_quote: bool | None = None
    is_repost: bool | None = None
    likes: Count | None = None
    reposts: Count | None = None
    author_followers: Count | None = None
    author_verified: bool | None = None
    attributes: Annotated[dict[AttributeName, AttributeValue], Field(max_length=MAX_ATTRIBUTES)] | None = Field(
        None, description="Further context, for a model trained on it."
    )


Fields = dict[str, Any]
"""A JSON object not yet validated."""
