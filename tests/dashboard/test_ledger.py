from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.manifest import Manifest, PartSpec
from schemas.events import DeadLetter, Deletion, Event
from stream_app.dashboard.choices import Choices
from stream_app.dashboard.queue import Filters, Queue
from stream_app.feedback.desk import judgement, undoing
from stream_app.feedback.ledger import Ledger
from tests.fixtures.dashboards import dead_letter, deletion, event

MANIFEST = Manifest(name="m", labels=("NO", "NOM", "OFP", "OFG"), parts={"a": PartSpec(kind="graph")}, fast="a")


def scored(*arguments, **fields):
    return Event.model_validate(event(*arguments, **fields))


def ledger_of(messages):
    ledger = Ledger()
    for message in messages:
        if isinstance(message, tuple):
            ledger.add([message])
        elif isinstance(message, Deletion):
            ledger.delete(message)
        else:
            ledger.record(message)
    return ledger


def view(ledger, **filters):
    return Queue(ledger, MANIFEST).view(Filters(**filters))


def listed(ledger, **filters):
    return [case["post_id"] for case in view(ledger, **filters)["cases"]]


def history():
    posts = {name: scored(name) for name in ("waits", "rescored", "cleared", "judged", "undone", "gone", "twice")}
    undone, first = judgement(posts["undone"], "NO", "a", None), judgement(posts["twice"], "NO", "a", None)
    second = judgement(posts["twice"], "NOM", "b", first)
    third = judgement(posts["twice"], "OFG", "b", second)
    return [
        *((post, 1) for post in posts.values()),
        (scored("rescored", score=0.9, action="flag", version="2"), 2),
        (scored("cleared", score=0.1, label="NO", action="allow", version="2"), 2),
        (scored("gone", platform="reddit", score=0.5), 1),
        (DeadLetter(**dead_letter("padded", post_id="padded", platform="twitter")), 1),
        *(judgement(posts[name], "OFP", "a", None) for name in ("judged", "gone")),
        *(undone, undoing(undone), first, second, third, undoing(third)),
        *(Deletion(**deletion(name)) for name in ("gone", "padded", "never seen")),
    ]


HISTORY = history()


@given(st.lists(st.sampled_from(HISTORY)).flatmap(lambda duplicates: st.permutations(HISTORY + duplicates)))
def test_order_and_duplicates_do_not_matter(messages):
    ledger = ledger_of(messages)
    first, *tied, last = listed(ledger)
    assert (first, sorted(tied), last) == ("rescored", ["undone", "waits"], "gone")
    assert view(ledger)["cases"][-1]["platform"] == "reddit"
    assert view(ledger)["counts"] == {"waiting": 4, "review": 3, "flag": 1, "judged": 2}
    assert {each.post_id: each.label for each in ledger.all_standing()} == {"judged": "OFP", "twice": "NOM"}
    assert list(ledger.unnoted.values()) == [("twitter", "gone")]


def test_an_edited_post_needs_a_verdict_of_its_own():
    before, after = scored(1, "you fool"), scored(1, "you worthless fool")
    ledger = ledger_of([(before, 1), judgement(before, "NO", "a", None), (after, 2)])
    assert [case["text"] for case in view(ledger)["cases"]] == ["you worthless fool"]


def test_a_verdict_replaces_one_from_a_clock_that_is_ahead():
    post = scored(1)
    early = judgement(post, "NO", "a", None).model_copy(update={"decided_at": datetime(2999, 1, 1, tzinfo=UTC)})
    assert [each.label for each in ledger_of([early, judgement(post, "OFG", "b", early)]).all_standing()] == ["OFG"]


def test_one_id_on_two_instances_is_two_posts():
    posts = [(scored(1, platform="mastodon", instance=name), 1) for name in ("a.example", "b.example")]
    assert listed(ledger_of(posts)) == ["1", "1"]


def test_a_padded_post_comes_first_and_unreadable_bytes_last():
    padded = DeadLetter(**dead_letter(2, post_id="2", excerpt="you … idiot"))
    junk = DeadLetter(**dead_letter(3, value_base64="eyJ0ZXh0Ijog/w=="))
    cases = view(ledger_of([(junk, 1), (scored(1, score=1), 1), (padded, 1)]))["cases"]
    assert [case["text"] for case in cases] == ["you … idiot", "you are an idiot", '{"text": \ufffd']


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"show": "flag"}, ["1"]),
        ({"show": "review", "lang": "de"}, ["2"]),
        ({"label": "OFG"}, ["3"]),
        ({"platform": "reddit"}, ["3"]),
        ({"search": "blöde STRASSE"}, ["2"]),
        ({"search": "%"}, ["3"]),
        ({"subject": "twitter:4", "subject_kind": "target"}, ["1"]),
        ({"subject": "twitter:4", "subject_kind": "author"}, ["2"]),
        ({"limit": 1}, ["1"]),
    ],
)
def test_filters(filters, expected):
    posts = [
        scored(1, score=0.9, action="flag", target_id="4"),
        scored(2, "Die Straße ist BLÖDE", score=0.7, lang="de", author_id="4", target_id="45"),
        scored(3, "100% vermin", label="OFG", platform="reddit"),
    ]
    assert listed(ledger_of((post, 1) for post in posts), **filters) == expected


def test_the_selected_case_stays_listed_when_worse_ones_arrive():
    ledger = ledger_of([(scored("selected", score=0.5), 1)])
    [selected] = view(ledger)["cases"]
    ledger.add((scored(n, score=0.9), 1) for n in range(10))
    assert listed(ledger, limit=3, keep=selected["id"])[3:] == ["selected"]


@pytest.mark.parametrize(
    ("label", "probabilities", "spellings"),
    [
        ("ham", {"ham": 0.7, "spam": 0.3}, {"spam": "spam", "NO": None, "ham+spam": None, "": None}),
        ("a+b", {"a": 0.7, "b": 0.6}, {"b+a": "a+b", "none": "none", "a+c": None}),
        ("degree", {"degree": 2.5}, {"3.50": "3.5", "0": "0", "nan": None, "high": None}),
    ],
)
def test_a_post_takes_the_labels_of_the_model_that_scored_it(label, probabilities, spellings):
    choices = Choices.of({"label": label, "probabilities": probabilities}, MANIFEST)
    assert {given: choices.spell(given) for given in spellings} == spellings
