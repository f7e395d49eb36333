import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.alerts.rule_file import read_rules
from stream_app.alerts.rules import PileOnRule, PostRule, RepeatOffenderRule
from stream_app.pipeline.privacy import Privacy
from tests.fixtures.alerts import NOW, START, Desk, event

PILE_ON = PileOnRule(name="pile-on", authors=3, window="10m", cooldown="1h")
REPEAT = RepeatOffenderRule(name="repeat", posts=3, window="10m", cooldown="1h")


def crowd(*times, **fields):
    return [event(f"author-{at}-{place}", at=at, **fields) for place, at in enumerate(times)]


def seconds(alerts):
    return [alert.at.timestamp() - START for alert in alerts]


def test_a_pile_on_names_its_target_and_posts():
    posts = crowd(0, 300, 600)
    (alert,) = Desk(PILE_ON).feed(posts)
    assert (alert.kind, alert.subject, alert.subject_kind, alert.count) == ("pile_on", "twitter:bea", "target", 3)
    assert alert.summary == "3 authors attacked twitter:bea within 10 min"
    assert [post.post_id for post in alert.posts] == [post["post_id"] for post in reversed(posts)]
    assert alert.text is None


@pytest.mark.parametrize(
    "posts",
    [
        pytest.param(crowd(0, 300, 601), id="too slow"),
        pytest.param([event(at=at) for at in range(50)], id="one author"),
        pytest.param(crowd(*range(50), target=None, thread_id="7"), id="a busy thread"),
        pytest.param([event(str(n), f"to-{n}", thread_id="7") for n in range(50)], id="a thread of quarrels"),
        pytest.param([event(), *crowd(*range(50), repost=True)], id="reposts"),
        pytest.param([*crowd(0, 1), event("bea")], id="the target's own reply"),
        pytest.param([*crowd(0, 1), event(None), event(None)], id="unknown authors"),
        pytest.param([*crowd(0, 1), event(platform="reddit")], id="the same id on another platform"),
        pytest.param([*crowd(0, 1, target_instance="a"), event(target_instance="b")], id="on another instance"),
        pytest.param(crowd(0, 1, 2, action="allow"), id="allowed posts"),
    ],
)
def test_what_is_not_a_pile_on(posts):
    assert Desk(PILE_ON).feed(posts) == []


def test_the_same_author_id_on_three_instances_is_three_authors():
    assert len(Desk(PILE_ON).feed([event(instance=name, post_id="1") for name in "abc"])) == 1


def test_a_repeat_offender_is_counted_across_targets():
    (alert,) = Desk(REPEAT).feed([event(target="a"), event(repost=True), event(target=None), event(target="b")])
    assert (alert.subject, alert.subject_kind, alert.count) == ("twitter:ana", "author", 3)


def test_redelivered_rescored_and_resent_posts_count_once():
    desk, posts = Desk(REPEAT, PostRule(name="any")), [event(at=0), event(at=1)]
    assert [alert.rule for alert in desk.feed(posts)] == ["any", "any"]
    rescored = [event(post_id=post["post_id"], event_id=post["event_id"], version="2", label="OFG") for post in posts]
    resent = [event(post_id=post["post_id"], at=5) for post in posts]
    assert desk.feed(posts + rescored + resent) == []
    assert {(alert.rule, alert.count) for alert in desk.feed([event(at=2)])} == {("any", 1), ("repeat", 3)}


def test_a_cool_down_is_per_subject_and_ends_in_event_time():
    desk = Desk(PILE_ON)
    assert seconds(desk.feed(crowd(*range(0, 7400, 100)))) == [200, 3800]
    assert seconds(desk.feed(crowd(300, 301, 302, target="other"))) == [302]


def test_replaying_a_long_attack_raises_nothing_new():
    desk, posts = Desk(PileOnRule(name="p", authors=3, window="1m", cooldown=0)), crowd(*range(0, 5000, 10))
    assert len(desk.feed(posts)) == 498
    assert desk.feed(posts) == []


def test_a_late_post_completes_its_own_window():
    desk = Desk(PILE_ON)
    assert desk.feed(crowd(0, 500, 20 * 86_400)) == []
    assert seconds(desk.feed(crowd(250))) == [500]


@pytest.mark.parametrize("ahead", [3600, 86_400 * 365 * 7000])
def test_posts_from_the_future_do_not_hide_the_present(ahead):
    desk, present = Desk(PILE_ON), NOW - START
    assert desk.feed([event("seer", at=present + ahead + n) for n in range(500)]) == []
    assert len(desk.feed(crowd(present - 700, present - 699, present - 698))) == 1


@pytest.mark.parametrize("created", [None, "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+14:00"])
def test_a_missing_or_absurd_time_counts_as_the_time_of_arrival(created):
    (alert,) = Desk(PILE_ON).feed([event(str(n), context={"created_at": created}) for n in range(3)])
    assert alert.at.timestamp() == NOW


def test_one_authors_flood_does_not_push_out_the_others():
    assert len(Desk(PILE_ON).feed([event("first"), *(event("flood", at=1) for _ in range(1000)), event("last")])) == 1


def test_a_large_threshold_is_reached_exactly():
    desk = Desk(PileOnRule(name="p", authors=300))
    assert desk.feed([event(str(n % 299)) for n in range(900)]) == []
    assert [(alert.count, len(alert.posts)) for alert in desk.feed([event("last")])] == [(300, 20)]


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 3000)), max_size=14), st.integers())
def test_in_any_order_and_with_duplicates_it_alerts_exactly_when_some_window_is_full(posts, seed):
    events = [event(author, at=at) for author, at in posts] * 2
    random.Random(seed).shuffle(events)
    full = {end for _, end in posts if len({author for author, at in posts if end - 600 <= at <= end}) >= 3}
    alerts = Desk(PILE_ON).feed(events)
    assert len(alerts) == bool(full)
    assert set(seconds(alerts)) <= full


@pytest.mark.parametrize(
    ("rule", "matching", "other"),
    [
        ({"labels": "ofg"}, {"label": "OFG"}, {"label": "OFP"}),
        ({"labels": ["threat"]}, {"label": "insult+threat"}, {"label": "insult"}),
        ({"min_score": 0.9}, {"score": 0.9}, {"score": 0.89}),
        ({"platforms": ["X"]}, {"platform": "twitter"}, {"platform": None}),
        ({"signals": {"degree": 3}}, {"signals": {"degree": 3.2}}, {"signals": None}),
        (
            {"signals": {"targets": {"women": 0.5}}},
            {"signals": {"targets": {"women": 0.7}}},
            {"signals": {"targets": 1}},
        ),
        ({"reposts": False}, {}, {"repost": True}),
    ],
)
def test_a_single_post_rule_picks_by(rule, matching, other):
    wanted = event(**matching)
    (alert,) = Desk(PostRule(name="one", **rule)).feed([event(**other), wanted])
    assert (alert.subject_kind, alert.posts[0].post_id, alert.window_seconds) == ("post", wanted["post_id"], None)


@pytest.mark.parametrize(
    ("per", "subjects"),
    [
        ("target", {("target", "twitter:x"), ("thread", "twitter:x")}),
        ("author", {("author", "twitter:a"), ("author", "twitter:b")}),
        ("thread", {("thread", "twitter:x")}),
    ],
)
def test_a_single_post_rule_cools_down_per(per, subjects):
    posts = [event(author, target, thread_id="x") for author in "ab" for target in ("x", None)]
    alerts = Desk(PostRule(name="one", cooldown="5m", per=per)).feed(posts)
    assert sorted((alert.subject_kind, alert.subject) for alert in alerts) == sorted(subjects)


def test_the_default_rules_work_on_hashed_ids_and_no_text():
    posts = [*crowd(*range(5)), *(event("troll", str(n)) for n in range(5)), event(label="OFG", target=None)]
    privacy = Privacy("a key of sixteen or more")
    for post in posts:
        privacy.conceal(post)
    alerts = {alert.rule: alert for alert in Desk(*read_rules(None).rules, with_text=True).feed(posts)}
    assert set(alerts) == {"pile-on", "repeat-offender", "group-hate"}
    assert alerts["pile-on"].subject == f"twitter:{privacy.account('bea')}"
    assert not any(alert.text for alert in alerts.values())


def test_records_that_are_not_events_are_skipped_and_never_quoted(caplog):
    desk = Desk(PostRule(name="any"))
    bad = [None, b"\xff", b"[]", b"[" * 100_000, event(score="private words"), event("a" * 900_000)]
    surrogate = json.dumps(event("\ud83d")).encode()
    assert len(desk.feed([*bad, surrogate, event()])) == 1
    assert desk.unreadable == 7
    assert "Skipped 7 records" in caplog.text
    assert "private" not in caplog.text
