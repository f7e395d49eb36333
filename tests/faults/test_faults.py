"""The delivery promise, under live load on Apache Kafka. FAULTS=long asks for the long form, and FAULTS_SEED for
another order and timing."""

import os
import random
import time
from collections import Counter

import pytest

from tests.faults.audit import audit
from tests.faults.chaos import FAULTS, INPUTS, Chaos
from tests.faults.traffic import Due
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import Fleet

SEED = int(os.environ.get("FAULTS_SEED", "1"))


@pytest.fixture
def endure(kafka_server, apache_kafka, unique, tmp_path, tiny_bundle):
    def run(faults, *, posts=0, rate=200, session_timeout=3, environment=None):
        started = time.monotonic()
        with Fleet(apache_kafka, unique, tmp_path, tiny_bundle, INPUTS) as fleet:
            chaos = Chaos(kafka_server, fleet, SEED, rate, session_timeout, environment)
            with chaos.traffic as traffic:
                wait_until(lambda: len(traffic.due) > rate)
                chaos.inflict(faults)
                wait_until(lambda: len(traffic.due) > posts * 1.02, seconds=3600)
            fleet.wait_committed()
            chaos.stop_all()
            found = audit(fleet, traffic.due)
        slowest = max(chaos.drain_seconds, default=0)
        print(f"\nseed {SEED}, {len(faults)} faults in {time.monotonic() - started:.0f} s: {dict(Counter(faults))}")
        print(f"{found}\nslowest of {len(chaos.drain_seconds)} stops by SIGTERM: {slowest:.1f} s")
        return found, traffic.due

    return run


def shuffled(faults):
    return random.Random(SEED).sample(faults, len(faults))


def test_no_post_is_lost_to_any_fault(endure):
    found, _ = endure(shuffled(FAULTS))
    assert (found.lost, found.wrong) == ([], [])
    assert all(found.events.values()), "every output topic was put to the test"


@pytest.mark.skipif(os.environ.get("FAULTS") != "long", reason="the long fault test runs with FAULTS=long")
@pytest.mark.timeout(3600)
def test_no_post_is_lost_to_many_faults(endure):
    faults = shuffled(FAULTS * 7 + ("kill", "kill", "terminate", "freeze") * 6)
    found, _ = endure(faults, posts=200_000, rate=300, session_timeout=6)
    assert (found.lost, found.wrong) == ([], [])
    assert found.posts >= 200_000


def test_a_clean_rolling_restart_gives_no_duplicates(endure):
    found, _ = endure(["scale", "scale", "terminate"], rate=1000, session_timeout=20)
    assert (found.lost, found.wrong, found.duplicates) == ([], [], 0)


def test_the_audit_reports_losses_when_offsets_are_committed_before_the_broker_acknowledges(endure):
    found, due = endure(["oversize", "kill"], environment={"FAULT": "commit-early"})
    assert {due[event_id][1] for event_id in found.lost} == {Due.EVENTS, Due.DEAD_LETTER}
