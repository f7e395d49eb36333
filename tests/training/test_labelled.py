import json
from datetime import datetime

import pytest

from schemas.context import Clock, ClockOptions, model_context
from schemas.errors import TamizError
from schemas.posts import Post
from training.labelled.options import LabelledFile
from training.labelled.reader import read_labelled

ROWS = [("good day", "ok"), ("you fool", "Toxic"), ("so, so", "OK"), ("get lost", "toxic "), ("fine", "ok.")]


@pytest.fixture
def read(tmp_path):
    def read(content, name="posts.csv", known=(), every_column=False, **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return read_labelled(tmp_path / name, LabelledFile(**options), known, every_column)

    return read


def write_xlsx(path):
    from openpyxl import Workbook

    book = Workbook()
    for row in [("Moderation log",), (), ("Text", "Label"), *ROWS]:
        book.active.append(row)
    book.save(path)


def write_parquet(path):
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.Table.from_pylist([{"text": text, "label": label} for text, label in ROWS]), path)


WRITERS = {
    "a.csv": lambda path: path.write_text(
        "\ufeffLog\n\nTEXT;Label\r\n" + "".join(f"{a};{b}\r\n;\r\n" for a, b in ROWS)
    ),
    "a.tsv": lambda path: path.write_text("text\tlabel\n" + "".join(f"{a}\t{b}\n" for a, b in ROWS)),
    "a.jsonl": lambda path: path.write_text("\n".join(json.dumps({"text": a, "label": b}) for a, b in ROWS)),
    "a.xlsx": write_xlsx,
    "a.parquet": write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows_whatever_the_labels_case(tmp_path, name):
    WRITERS[name](tmp_path / name)
    rows, skipped = read_labelled(tmp_path / name, LabelledFile(offensive=("TOXIC",)))
    assert (rows.texts, rows.targets.tolist()) == ([text for text, _ in ROWS], [0, 1, 0, 1, 0])
    assert (rows.task, rows.labels, rows.offensive, skipped) == ("binary", ("ok", "toxic"), ("toxic",), [])
    assert rows.contexts == [{}] * 5


def test_every_row_left_out_is_named_and_its_text_is_not_logged(read, caplog):
    rows, skipped = read(f"text,label\nfine,a\nsecret,\n,b\nsecret,a,b\n{'x' * 70_000},a\nsecret,NaN\nlast,b\n")
    assert rows.annotations["row"].tolist() == [1, 7]
    assert [row.number for row in skipped] == [2, 3, 4, 5, 6]
    assert all(str(row) in caplog.text for row in skipped)
    assert "5 of 7 rows" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,verdict\nhi,a\n", {}, "no column named label; the columns are text, verdict"),
        ("text,label\nhi,a\n", {"context": ("forum",)}, "no column named forum"),
        ("text,label\nhi,a\n", {"context": ("Label",)}, "both the label and"),
        ("text,label\nhi,a\n", {"offensive": ("b",)}, "no row has the label b; its labels are a"),
        ("text;label;karma\nhi;a;7\nho;a;15,400\n", {"context": ("karma",)}, "row 2: karma is 15,400"),
        ("text;label;karma\nhi;a;7\nho;a;15.400\n", {"context": ("karma",)}, "row 2: karma is 15.400"),
        ("text,label\n", {}, "has no rows"),
        ("text,label\nhi,\n", {}, "none of its 1 rows can be used; row 1"),
        ("text,label\n" + "".join(f"hi,id{n}\n" for n in range(150)), {}, "150 different labels"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_serve_gets_a_message_naming_the_cause(read, content, options, message):
    with pytest.raises(TamizError, match=message):
        read(content, **options)


def test_labels_that_a_bundle_has_take_its_spelling_and_order(read):
    rows, _ = read("text,label\nhi,ofp\nho,No\n", known=("NO", "NOM", "OFP", "OFG"))
    assert (rows.labels, rows.targets.tolist()) == (("NO", "NOM", "OFP", "OFG"), [2, 0])


def test_whole_numbers_are_classes_however_they_were_saved(read):
    rows, _ = read("text;label\na;1.0\nb;0\nc;1,00\n", offensive=("1",))
    assert (rows.labels, rows.targets.tolist()) == (("0", "1"), [1, 0, 1])


def test_fractions_are_a_regression_and_an_ambiguous_comma_is_not_guessed(read):
    rows, [bad] = read("text;label\na;2,5\nb;3\nc;0.25\nd;1,234\n")
    assert (rows.task, rows.targets.tolist()) == ("regression", [2.5, 3, 0.25])
    assert "thousands or decimals" in bad.reason


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('text,label\na,"lgbt+, Women"\nb,none\nc,women\n', {"task": "multilabel"}),
        ("text,label\na,women+lgbt+\nb,\nc,['women']\n", {"task": "multilabel"}),
        ("text,lgbt+,women\na,1,TRUE\nb,0,\nc,no,1.0\n", {"label_columns": ("lgbt+", "women")}),
    ],
)
def test_several_labels_come_in_one_cell_or_in_columns(read, content, options):
    rows, _ = read(content, **options)
    assert (rows.task, rows.labels, rows.targets.tolist()) == (
        "multilabel",
        ("lgbt+", "women"),
        [[1, 1], [0, 0], [0, 1]],
    )


def test_a_rows_context_is_that_of_the_same_post_when_served(read):
    content = (
        "text;label;posted;forum;likes;moderator\nhi;a;13/03/2026 23:30Z;games;1.200;x\nho;b;07/03/2026 9:00;;;y\n"
    )
    rows, _ = read(content, context=("posted", "forum"), timezone="Europe/Madrid")
    clock = Clock(ClockOptions(timezone="Europe/Madrid"))
    posts = [
        Post(id=1, text="hi", created_at="2026-03-13T23:30Z", likes=1200, attributes={"forum": "games"}),
        Post(id=2, text="ho", created_at=datetime(2026, 3, 7, 9)),
    ]
    assert rows.contexts == [model_context(clock.context(post)) for post in posts]
    assert [(each["is_weekend"], each["time_slot"]) for each in rows.contexts] == [(True, "night"), (True, "morning")]


def test_the_label_is_never_context(read):
    [context] = read("text,label,forum\nhi,a,games\n", every_column=True).dataset.contexts
    assert (context["forum"], "label" in context) == ("games", False)


def test_a_row_with_an_unreadable_time_is_kept_and_named(read, caplog):
    rows, _ = read("text,label,created_at\nhi,a,2026-03-07\nho,b,soon\nhu,b,\n")
    assert ["is_weekend" in context for context in rows.contexts] == [True, False, False]
    assert "created_at cannot be read in 1 rows (2)" in caplog.text
