"""The tallies of one partition of the marks topic, and the snapshots that let another replica take them over."""

import zlib
from collections import OrderedDict
from collections.abc import Iterator
from typing import Final, NamedTuple

import orjson

from stream_app.alerts.marks import Mark, Packet
from stream_app.alerts.tally import Tally, Window

# An idle subject is kept this much longer than its rule needs, for posts that come late or are scored again.
_GRACE: Final = 7 * 86_400_000
# A mark earns this many bytes of snapshot, so the cost of saving is in step with the stream, and the marks to replay
# are in step with the memory held.
_BYTES_PER_MARK: Final = 200
_LEAST_SNAPSHOT_BYTES: Final = 20_000
_LONGEST_UNSAVED: Final = 60_000


class Snapshot(NamedTuple):
    shard: int
    offset: int
    """The first offset whose marks it does not hold."""
    replay_from: int
    """Every mark of the partition before this offset is in a snapshot that the broker had already acknowledged."""
    tallies: bytes


class _Shard:
    __slots__ = ("offset", "tallies", "weight")

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset
        self.tallies: OrderedDict[str, Tally] = OrderedDict()
        self.weight = 0


class Ledger:
    """The same marks in the same order always give the same alerts."""

    def __init__(self, shard_bytes: int) -> None:
        self._shard_bytes = shard_bytes
        self._shards: dict[int, _Shard] = {}
        self._unsaved: dict[int, tuple[int, int]] = {}
        self._credit = 0
        self._now = 0
        self.offset = 0
        self.evicted = 0
        """Subjects forgotten for lack of memory while their rule still needed them."""

    @property
    def weight(self) -> int:
        return sum(shard.weight for shard in self._shards.values())

    def apply(self, offset: int, packet: Packet) -> list[tuple[Mark, Window]]:
        shard = self._shards.get(packet.shard) or self._shards.setdefault(packet.shard, _Shard())
        self.offset = offset + 1
        if offset < shard.offset:
            return []
        shard.offset, self._now = offset + 1, packet.written
        self._unsaved.setdefault(packet.shard, (offset, packet.written))
        self._credit += _BYTES_PER_MARK * len(packet.marks)
        met, tallies = [], shard.tallies
        for mark in packet.marks:
            key = f"{mark.rule}/{mark.subject_kind}/{mark.subject}"
            if tally := tallies.get(key):
                tallies.move_to_end(key)
                shard.weight -= tally.weight
            else:
                tally = tallies[key] = Tally()
                shard.weight += len(key)
            if window := tally.add(mark.hit, packet.terms[mark.rule], packet.written):
                met.append((mark, window))
            shard.weight += tally.weight
        self._forget(shard)
        return met

    def _forget(self, shard: _Shard) -> None:
        """Drop the subjects that have been quiet longest, while they are stale or the shard is too large."""
        while len(shard.tallies) > 1:
            key, tally = next(iter(shard.tallies.items()))
            if shard.weight <= self._shard_bytes and self._now < tally.needed + _GRACE:
                return
            del shard.tallies[key]
            shard.weight -= len(key) + tally.weight
            self.evicted += self._now < tally.needed

    def snapshots(self) -> Iterator[Snapshot]:
        """Those that are due, the longest unsaved first."""
        replay_from = min(self._unsaved.values(), default=(0, 0))[0]
        overdue_allowed = 4
        for number, (_, since) in list(self._unsaved.items()):
            shard = self._shards[number]
            if self._credit >= (cost := max(shard.weight, _LEAST_SNAPSHOT_BYTES)):
                self._credit -= cost
            elif overdue_allowed and self._now - since > _LONGEST_UNSAVED:
                overdue_allowed -= 1
            else:
                return
            del self._unsaved[number]
            rows = [
                (key, tally.needed, tally.closed, tally.alerts, list(tally.hits.values()))
                for key, tally in shard.tallies.items()
            ]
            yield Snapshot(number, shard.offset, replay_from, zlib.compress(orjson.dumps(rows), 1))
        self._credit = 0

    def restore(self, snapshot: Snapshot) -> None:
        shard = self._shards[snapshot.shard] = _Shard(snapshot.offset)
        for key, needed, closed, alerts, hits in orjson.loads(zlib.decompress(snapshot.tallies)):
            tally = shard.tallies[key] = Tally(needed, closed, alerts, [tuple(hit) for hit in hits])
            shard.weight += len(key) + tally.weight

    def replayed(self, offset: int) -> None:
        """Marks resume at this offset. Those replayed earn nothing, or every snapshot would fall due at once."""
        self.offset, self._credit, self.evicted = offset, 0, 0
