"""A post's context in its author's local time. Training and serving both derive it here."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, Field

from schemas.events import TimeSlot, Weekday
from schemas.moments import read_zone
from schemas.posts import Fields, Post, ZoneName

_WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
_SLOTS: tuple[TimeSlot, ...] = get_args(TimeSlot)


class ClockOptions(BaseModel, frozen=True, defer_build=True):
    timezone: ZoneName = Field("UTC", description="The IANA time zone of posts that give none of their own.")
    weekend: tuple[Annotated[Weekday, BeforeValidator(lambda day: str(day).lower()[:3])], ...] = Field(
        ("sat", "sun"), description="The days of the weekend."
    )


class Clock:
    def __init__(self, options: ClockOptions | None = None) -> None:
        options = options or ClockOptions()
        self._zone = read_zone(options.timezone)
        self._weekend = frozenset(options.weekend)

    def _local(self, moment: datetime, zone_name: str | None) -> datetime:
        if not zone_name and moment.utcoffset():
            return moment
        zone = read_zone(zone_name) if zone_name else self._zone
        # A time with no offset is what the author's own clock showed.
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    def context(self, post: Post, received: datetime | None = None) -> Fields:
        """An event's `context`. `received` stands in for a missing `created_at`."""
        context: Fields = {
            "created_at": None,
            "weekday": None,
            "hour": None,
            "is_weekend": None,
            "time_slot": None,
            "is_reply": post.is_reply or False,
            "is_quote": post.is_quote or False,
            "is_repost": post.is_repost or False,
            "likes": post.likes,
            "reposts": post.reposts,
            "author_followers": post.author_followers,
            "author_verified": post.author_verified,
        }
        if moment := post.created_at or received:
            local = self._local(moment, post.timezone)
            context["created_at"] = local.astimezone(UTC)
            context["weekday"] = day = _WEEKDAYS[local.weekday()]
            context["hour"] = hour = local.hour
            context["is_weekend"] = day in self._weekend
            context["time_slot"] = _SLOTS[hour // 6]
        if post.attributes:
            context["attributes"] = post.attributes
        return context


def model_context(context: Mapping[str, Any]) -> Fields:
    """An event's `context` as the flat map that a model sees. Attributes fill what the post itself leaves unknown."""
    known = {name: value for name, value in context.items() if value is not None}
    flat = {**(known.pop("attributes", None) or {}), **known}
    flat.pop("created_at", None)
    return flat
