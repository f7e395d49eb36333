"""One subject's recent posts under one rule, in sliding windows of event time.

There is no watermark. Each post is judged among those made near it, whenever they arrived, so a late post still
completes its window and a post from the future moves nothing.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Final, NamedTuple

from stream_app.alerts.rules import Terms

_KEPT_HITS: Final = 100
_KEPT_ALERTS: Final = 64
# Measured in CPython, without the characters of the ids.
_TALLY_BYTES: Final = 640
_HIT_BYTES: Final = 560


HIT_FIELDS: Final = ("time", "post_id", "author_id", "instance", "event_id", "target_id", "label", "score")
Hit = tuple[int, str, str | None, str | None, str, str | None, str, float]
"""A counted post. The collector stops walking a plain tuple, but would walk millions of named ones again and again."""


class Window(NamedTuple):
    """One that met its rule."""

    end: int
    total: int
    hits: list[Hit]


# A post is the same post whichever record or model brought it.
_post = itemgetter(1, 2, 3)
_author = itemgetter(2, 3)
_time = itemgetter(0)


def _weight(hit: Hit) -> int:
    return _HIT_BYTES + len("".join(filter(None, hit[1:7])))


class Tally:
    __slots__ = ("alerts", "closed", "hits", "needed", "weight")

    def __init__(self, needed: int = 0, closed: int = 0, alerts: Iterable[int] = (), hits: Sequence[Hit] = ()) -> None:
        self.needed = needed
        """Until when, by the clock, forgetting this could cost an alert or a cool-down."""
        self.closed = closed
        """No window ending by this time alerts: the cool-downs back there are forgotten."""
        self.alerts = tuple(alerts)
        self.hits: dict[object, Hit] = {}
        self.weight = _TALLY_BYTES
        if hits:
            self._hold(hits)

    def _hold(self, hits: Iterable[Hit]) -> None:
        self.hits = {_post(hit): hit for hit in hits}
        self.weight = _TALLY_BYTES + sum(map(_weight, self.hits.values()))

    def add(self, hit: Hit, terms: Terms, now: int) -> Window | None:
        """Count a post, once. Gives the earliest window with it that meets the rule outside every cool-down."""
        self.needed = now + max(terms.window, terms.cooldown)
        if (post := _post(hit)) in self.hits:
            return None
        self.hits[post] = hit
        self.weight += _weight(hit)
        if len(self.hits) < terms.threshold:
            return None
        if window := self._met(hit, terms):
            self._remember(window.end, now)
        if len(self.hits) >= 2 * (kept := max(_KEPT_HITS, terms.threshold)):
            self._trim(kept, terms)
        return window

    def _cooling(self, first: int, last: int, terms: Terms) -> bool:
        """Whether one cool-down covers these times. It reaches both ways, as windows are met in any order."""
        reach = max(terms.cooldown, 1)
        return last <= self.closed or any(at - reach < first and last < at + reach for at in reversed(self.alerts))

    def _met(self, hit: Hit, terms: Terms) -> Window | None:
        time = hit[0]
        if not terms.window:
            return None if self._cooling(time, time, terms) else Window(time, 1, [hit])
        earliest, latest = time - terms.window, time + terms.window
        if self.alerts and self._cooling(time, latest, terms):
            return None
        near = [each for each in self.hits.values() if earliest <= each[0] <= latest]
        if len(near) < terms.threshold or self._cooling(time, max(map(_time, near)), terms):
            return None
        member = _author if terms.kind == "pile_on" else _post
        if len(set(map(member, near))) < terms.threshold:
            return None
        return self._earliest(sorted(near, key=_time), time, member, terms)

    def _earliest(self, near: list[Hit], time: int, member: Callable[[Hit], object], terms: Terms) -> Window | None:
        """Windows end at a post. One that ends among posts of the same time takes them all."""
        times = list(map(_time, near))
        for stop in range(max(bisect_left(times, time) + 1, terms.threshold), len(near) + 1):
            end = times[stop - 1]
            start = bisect_left(times, end - terms.window)
            if times[stop : stop + 1] == [end] or stop - start < terms.threshold or self._cooling(end, end, terms):
                continue
            if (total := len(set(map(member, near[start:stop])))) >= terms.threshold:
                return Window(end, total, near[start:stop])
        return None

    def _remember(self, end: int, now: int) -> None:
        self.alerts += (end,)
        if len(self.alerts) > _KEPT_ALERTS:
            forgotten, self.alerts = self.alerts[0], self.alerts[1:]
            if forgotten <= now:
                self.closed = max(self.closed, forgotten)

    def _trim(self, kept: int, terms: Terms) -> None:
        """Keep the last to arrive. In a pile-on each author's last comes first, so that no flood hides the others."""
        hits = list(self.hits.values())
        places = list(reversed(range(len(hits))))
        if terms.kind == "pile_on":
            seen: Counter[object] = Counter()
            ranks = {}
            for place in places:
                seen[author := _author(hits[place])] += 1
                ranks[place] = seen[author]
            places.sort(key=ranks.__getitem__)
        self._hold(hits[place] for place in sorted(places[:kept]))
