import csv
import io
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.context import Clock, ClockOptions, model_context
from schemas.events import Event
from schemas.posts import Post
from schemas.tables import open_table
from schemas.tables.formulas import defuse, restore
from stream_app.feedback.desk import judgement
from stream_app.feedback.export import export
from stream_app.feedback.ledger import Ledger
from tests.fixtures.dashboards import dead_letter, event
from training.labelled.options import LabelledFile
from training.labelled.reader import read_labelled

TEXTS = [
    '=HYPERLINK("http://example.invalid","x")',
    "@user hello",
    "+1",
    "-2+3",
    "\t=1",
    " =1",
    "'=already quoted",
    "'tis plain",
    'a;=1,"@b"\n-c\r\n\t+d',
    "＝1 مرحبا 😀",
    '"opens with a quote',
]


def formulas(table):
    """The cells that a spreadsheet would run, whichever separator it expects."""
    rows = (row for separator in ",;\t" for row in csv.reader(io.StringIO(table, newline=""), delimiter=separator))
    return [cell for row in rows for cell in row if re.match(r" *[=+\-@＝]", cell)]


def exported(path, events, label="NO"):
    ledger = Ledger()
    for each in events:
        ledger.record(judgement(Event.model_validate(each), label, "=moderator", None))
    export(ledger, path)
    return read_labelled(path, LabelledFile())


@given(st.text("=+-@'\",; \t\r\na\u00a0", max_size=12))
def test_defusing_is_complete_and_exactly_reversible(text):
    assert restore(defuse(text)) == text
    csv.writer(table := io.StringIO()).writerow(["id", defuse(text)])
    assert not formulas(table.getvalue())


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_texts_reach_training_unchanged_and_run_no_formula(tmp_path, suffix):
    path = tmp_path / f"verdicts{suffix}"
    dataset, skipped = exported(path, [event(f"-{n}", text, lang="=1") for n, text in enumerate(TEXTS)])
    assert (list(dataset.texts), skipped) == (TEXTS, [])
    assert suffix == ".jsonl" or not formulas(path.read_bytes().decode("utf-8-sig"))


def test_other_files_keep_their_apostrophes(tmp_path):
    (path := tmp_path / "posts.csv").write_text("id,text\n1,'=)\n")
    with open_table(path, ["text"]) as table:
        assert [row.values["text"] for row in table.rows] == ["'=)"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_training_sees_the_context_that_the_model_saw(tmp_path, suffix):
    moments = [datetime(2026, 3, day, hour, 45, tzinfo=UTC) for day, hour in [(7, 2), (8, 23), (9, 0)]]
    zones = ["UTC", "America/Mexico_City", "Asia/Kolkata", "Pacific/Kiritimati"]
    fields = {"id": "1", "text": "", "is_reply": True, "likes": 12, "attributes": {"room": "a,=b", "age": -1.5}}
    contexts = [
        Clock(ClockOptions(timezone=zone)).context(Post(created_at=at, **fields)) for zone in zones for at in moments
    ]
    dataset, _ = exported(tmp_path / f"v{suffix}", [event(n, context=context) for n, context in enumerate(contexts)])
    assert list(dataset.contexts) == list(map(model_context, contexts))


def test_the_command_says_what_it_left_out(site, tmp_path, capsys):
    site.publish(event(1, score=0.9), event(2, score=0.8), event(3, None, score=0.7))
    site.send("dead_letter", dead_letter(4, post_id="4", excerpt="you … idiot"))
    for id, case in site.wait_listed(["4", "1", "2", "3"]).items():
        assert site.judge(case, None if id == "2" else "OFP")[0] == 200
    out = tmp_path / "verdicts.csv"
    assert site.export("--out", out) == 0
    assert "exported: 1. Left out: 1 on unscored posts, 1 dismissed, 1 without text." in capsys.readouterr().err

    before = out.read_bytes()
    assert site.export("--out", out, deletions="misspelt") == 1
    assert "there is no topic misspelt" in capsys.readouterr().err
    assert site.export("--out", tmp_path / "verdicts.xlsx") == site.export("--out", tmp_path / "no" / "v.csv") == 2
    assert ([*tmp_path.iterdir()], out.read_bytes()) == ([out], before)
