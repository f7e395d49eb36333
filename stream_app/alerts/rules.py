"""The kinds of rule: which posts each looks at, and whom it counts them against."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Final, Literal, NamedTuple, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictBool, model_validator

from schemas.alerts import RuleKind, SubjectKind
from schemas.events import Event, identity

_UNITS: Final = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_LONGEST_DAYS: Final = 90
_TARGETS: Final = ("women", "lgbtiq", "immigrants_race", "body_size")
_SIGNAL_TOPS: Final = {"humour": 1, "degree": 5, **{f"targets.{target}": 1 for target in _TARGETS}}


def _milliseconds(value: object) -> int:
    spelt = str(value).strip().lower()
    parts = re.findall(r"(\d+(?:\.\d+)?) *([a-z]*) *", spelt)
    if (
        not parts
        or "".join(map("".join, parts)) != spelt.replace(" ", "")
        or not all(unit in _UNITS and (unit or len(parts) == 1) for _, unit in parts)
    ):
        raise ValueError('should be a duration, such as "90s", "10m", "1h30m" or "7d"')
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if seconds > _LONGEST_DAYS * _UNITS["d"]:
        raise ValueError(f"should be at most {_LONGEST_DAYS} days")
    return round(seconds * 1000)


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _reachable(signals: dict[str, float]) -> dict[str, float]:
    for name, least in signals.items():
        if name not in _SIGNAL_TOPS:
            raise ValueError(f"there is no signal {name}; choose from {', '.join(_SIGNAL_TOPS)}")
        if not 0 <= least <= _SIGNAL_TOPS[name]:
            raise ValueError(f"{name} should be from 0 to {_SIGNAL_TOPS[name]}")
    return signals


def _platform(name: str) -> str:
    name = name.casefold()
    return "twitter" if name == "x" else name


def _listed(value: object) -> object:
    if isinstance(value, str) and "," in value:
        raise ValueError('should be a list, such as ["a", "b"]')
    return [value] if isinstance(value, str) else value


def _name(name: str) -> str:
    if not re.fullmatch(r"[^/\x00-\x1f\x7f]{1,64}", name):
        raise ValueError("should be 1 to 64 characters on one line, with no slash")
    return name


_Item = TypeVar("_Item")
OneOrMore = Annotated[frozenset[_Item], Field(min_length=1), BeforeValidator(_listed)]
Name = Annotated[str, AfterValidator(_name)]
Duration = Annotated[int, BeforeValidator(_milliseconds)]
Threshold = Annotated[int, Field(ge=2, le=1000)]
Signals = Annotated[
    dict[str, float],
    BeforeValidator(lambda value: dict(_leaves(value)) if isinstance(value, Mapping) else value),
    AfterValidator(_reachable),
]
Subject = tuple[SubjectKind, str]


class Terms(NamedTuple):
    """All that counting needs to know of a rule. Times are in milliseconds."""

    kind: RuleKind
    threshold: int
    window: int
    cooldown: int


class _Rule(BaseModel, frozen=True, extra="forbid", str_strip_whitespace=True):
    name: Name
    labels: OneOrMore[Annotated[str, AfterValidator(str.casefold)]] | None = None
    platforms: OneOrMore[Annotated[str, AfterValidator(_platform)]] | None = None
    min_score: float = Field(0, ge=0, le=1)
    signals: Signals = Field(default_factory=dict)
    reposts: StrictBool = False

    def matches(self, event: Event) -> bool:
        if event.score < self.min_score or (event.context.is_repost and not self.reposts):
            return False
        # A multi-label model joins the labels that apply with `+`.
        if self.labels and self.labels.isdisjoint(((label := event.label.casefold()), *label.split("+"))):
            return False
        if self.platforms and _platform(event.platform or "") not in self.platforms:
            return False
        if not self.signals:
            return True
        found = dict(_leaves(event.signals or {}))
        return all(
            isinstance(value := found.get(name), int | float) and value >= least for name, least in self.signals.items()
        )


class PostRule(_Rule, frozen=True):
    kind: Literal["post"] = "post"
    reposts: StrictBool = True
    cooldown: Duration = 0
    per: Literal["target", "author", "thread"] = "target"

    @model_validator(mode="after")
    def _per_needs_cooldown(self) -> Self:
        if "per" in self.model_fields_set and "cooldown" not in self.model_fields_set:
            raise ValueError("per says whom a cool-down is for, so it needs a cooldown")
        return self

    @property
    def terms(self) -> Terms:
        return Terms(self.kind, 1, 0, self.cooldown)

    def subject(self, event: Event) -> Subject:
        if self.cooldown:
            if self.per == "author" and (author := event.author_key):
                return "author", author
            if self.per == "target" and (target := event.target_key):
                return "target", target
            if self.per != "author" and event.thread_id:
                return "thread", identity(event.platform, None, event.thread_id)
        return "post", event.post_key


class _WindowRule(_Rule, frozen=True):
    window: Duration
    cooldown: Duration | None = None

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if not self.window:
            raise ValueError("window should be longer than zero")
        return self

    def _terms(self, kind: RuleKind, threshold: int) -> Terms:
        return Terms(kind, threshold, self.window, self.window if self.cooldown is None else self.cooldown)


class PileOnRule(_WindowRule, frozen=True):
    kind: Literal["pile_on"] = "pile_on"
    authors: Threshold = 5
    window: Duration = Field("10m", validate_default=True)

    @property
    def terms(self) -> Terms:
        return self._terms(self.kind, self.authors)

    def subject(self, event: Event) -> Subject | None:
        target = event.target_key
        return ("target", target) if target and event.author_id and event.author_key != target else None


class RepeatOffenderRule(_WindowRule, frozen=True):
    kind: Literal["repeat_offender"] = "repeat_offender"
    posts: Threshold = 5
    window: Duration = Field("1h", validate_default=True)

    @property
    def terms(self) -> Terms:
        return self._terms(self.kind, self.posts)

    def subject(self, event: Event) -> Subject | None:
        return ("author", author) if (author := event.author_key) else None


Rule = PostRule | PileOnRule | RepeatOffenderRule
