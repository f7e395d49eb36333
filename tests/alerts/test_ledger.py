import random
import tracemalloc

import pytest

from stream_app.alerts.ledger import Ledger
from stream_app.alerts.marks import SHARDS
from stream_app.alerts.rules import PileOnRule, PostRule, RepeatOffenderRule
from tests.fixtures.alerts import NOW, Desk, event

RULES = (
    PileOnRule(name="pile-on", authors=3, window="5m"),
    RepeatOffenderRule(name="repeat", posts=3, window="5m"),
    PostRule(name="any", cooldown="20m"),
)


@pytest.mark.parametrize("seed", range(4))
def test_snapshots_and_a_replay_give_the_alerts_of_an_unbroken_run(seed):
    """Each batch may end in a crash that keeps any part of its snapshots and loses its commit."""
    dice, desk = random.Random(seed), Desk(*RULES)
    for step in range(60):
        posts = [event(str(dice.randrange(12)), str(dice.randrange(12)), step * 60 + dice.random()) for _ in range(20)]
        desk.feed(posts, now=NOW + step * 10)
    log = list(enumerate(desk.log))
    unbroken = Ledger(1 << 20)
    expected = {offset: unbroken.apply(offset, packet) for offset, packet in log}
    ledger, saved, committed, starts = Ledger(1 << 20), {}, 0, []
    while batch := log[committed : committed + 25]:
        snapshots = list(ledger.snapshots())
        for offset, packet in batch:
            assert ledger.apply(offset, packet) == expected[offset]
        crash = dice.random() < 0.2
        saved |= {each.shard: each for each in snapshots if not crash or dice.random() < 0.5}
        if not crash:
            committed += len(batch)
            continue
        ledger = Ledger(1 << 20)
        for snapshot in saved.values():
            ledger.restore(snapshot)
        starts.append(max((snapshot.replay_from for snapshot in saved.values()), default=0))
        for offset, packet in log[starts[-1] : committed]:
            ledger.apply(offset, packet)
        ledger.replayed(committed)
    assert sum(map(len, expected.values())) > 100
    assert starts[-1] > len(log) / 3


def test_memory_stays_within_its_bound_and_an_attack_under_way_is_kept():
    desk, bound = Desk(PileOnRule(name="pile-on", authors=4), shard_bytes=(4 << 20) // SHARDS), 4 << 20
    tracemalloc.start()
    try:
        alerts = []
        for step in range(16):
            alerts += desk.feed([event("a", f"{step}-{n}") for n in range(300)] + [event(str(step))] * (step % 5 == 0))
            desk.log = [None] * len(desk.log)
        used, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert desk.ledger.evicted > 1000
    assert desk.ledger.weight <= bound
    assert used < 1.1 * bound
    assert [alert.subject for alert in alerts] == ["twitter:bea"]


def test_one_endless_attack_takes_bounded_memory():
    desk = Desk(*RULES[:1])
    assert len(desk.feed([event(str(n), at=n / 100) for n in range(5000)])) == 1
    assert desk.ledger.weight < 150_000


def test_quiet_subjects_are_dropped_after_a_week_without_counting_as_evicted():
    desk = Desk(PostRule(name="any"))
    desk.feed([event() for _ in range(2000)])
    before = desk.ledger.weight
    desk.feed([event() for _ in range(2000)], now=NOW + 8 * 86_400)
    assert desk.ledger.weight < 1.1 * before
    assert desk.ledger.evicted == 0


def test_a_batch_of_long_texts_is_split_into_records_that_kafka_takes():
    desk = Desk(PostRule(name="any", cooldown="1h"), with_text=True)
    (alert,) = desk.feed([event(text="😀" * 2000) for _ in range(600)])
    assert alert.text == "😀" * 500
    assert max(len(packet.marks) for packet in desk.log) < 100
    assert sum(len(packet.marks) for packet in desk.log) == 600
