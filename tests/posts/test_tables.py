import csv
import io
import json
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.context import Clock
from schemas.decoding import decode, decode_value
from schemas.post_files import PostFileOptions, open_posts
from schemas.post_rows import RowReader
from schemas.tables import BadRow, Row, TableError, open_table
from schemas.tables.documents import _split

ROWS = [{"id": "1234567890123456789", "text": "hola, qué tal"}, {"id": "2", "text": 'a "b"'}]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(content, name="posts.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


def read(path, **options):
    with open_table(path, ["text"], ["id"], **options) as table:
        return [row.values if isinstance(row, Row) else str(row) for row in table.rows]


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1234567890123456789,"hola, qué tal"\n2,"a ""b"""\n'),
        ("a.csv", '\ufeffID;Text\r\n1234567890123456789;hola, qué tal\r\n;\r\n\r\n2;"a ""b"""'),
        ("a.CSV", 'Export of posts\nText\n\nId|TEXT \r1234567890123456789|hola, qué tal\r2|a "b"\r'),
        ("a.csv", 'sep=,\nid, text\n1234567890123456789, "hola, qué tal",\nid, text\n2, a "b"\n'),
        ("a.tsv", 'id\ttext\n1234567890123456789\thola, qué tal\n2\ta "b"\n'),
        ("a.txt", 'id\ttext\n1234567890123456789\thola, qué tal\n2\ta "b"\n'),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)).replace("text", "Text")),
        ("a.json", json.dumps(ROWS)),
        ("a", json.dumps(ROWS, indent=2)),
        ("a.json", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
        (
            "a.xlsx",
            workbook([["Notes"]], [["Posts"], [], ["ID", "Text"], [*ROWS[0].values()], [], [*ROWS[1].values()]]),
        ),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_a_table_reads_the_same_however_it_was_saved(save, name, content):
    assert read(save(content, name), plain=True) == ROWS


def test_parquet_keeps_long_ids_and_times(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    times = pyarrow.array([1772850600_000000001, None], pyarrow.timestamp("ns", "UTC"))
    parquet.write_table(pyarrow.table({"ID": [2**62 + 1, None], "text": ["a", "b"], "at": times}), tmp_path / "a")
    assert read(tmp_path / "a") == [
        {"id": 2**62 + 1, "text": "a", "at": datetime(2026, 3, 7, 2, 30, tzinfo=UTC)},
        {"id": None, "text": "b", "at": None},
    ]


def test_a_text_that_a_workbook_took_for_a_formula_is_kept(save):
    assert read(save(workbook([["text"], ["=) idiot"]]), "a.xlsx")) == [{"text": "=) idiot"}]


def test_stray_quotes_in_a_tsv_never_merge_rows(save):
    texts = ['"opens', "plain", 'closes"', '"half" quoted', '"', '"never closed']
    for tail, column in (("", ""), ("\tNOT", "\tlabel")):
        content = f"id\ttext{column}\n" + "".join(f"{n}\t{text}{tail}\n" for n, text in enumerate(texts))
        assert [row["text"] for row in read(save(content, "a.tsv"))] == texts


@given(st.lists(st.text("ab \",;\n'é", min_size=1).filter(str.strip), max_size=6), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_quotes_is_read_back(save, texts, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [row["text"] for row in read(save(file.getvalue()))] == texts


@given(st.lists(st.dictionaries(st.text('a"\\'), st.text('{}[],"\\ a') | st.lists(st.integers()))), st.integers(1, 9))
def test_a_json_array_splits_the_same_wherever_it_is_cut(items, size):
    text = json.dumps(items)
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    assert [json.loads(item) for item in _split(pieces) if item.strip()] == items


def test_bad_rows_are_named_and_their_neighbours_read(save):
    rows = [b"id,text", b"1,a", b"2,b,c", b"", b"3,\xff", b"4", b"5," + b"x" * (3 << 20), b'6,"open', b"7,g"]
    assert read(save(b"\n".join(rows))) == [
        {"id": "1", "text": "a"},
        "row 2 (line 3): 3 cells where the header has 2",
        "row 3 (line 5): not UTF-8; save the file as UTF-8",
        "row 4 (line 6): 1 cells where the header has 2",
        "row 5 (line 7): over the limit of 1 MiB for a record",
        "row 6 (line 8): a quote is not closed, or not doubled inside a cell",
        {"id": "7", "text": "g"},
    ]


def test_bad_json_lines_are_named_even_the_first(save):
    rows = read(save('oops\n{"text": "a"}\n[1]\n{"id": 1}\n{"text": "b"}', "a"), plain=True)
    assert [row if isinstance(row, dict) else row[:16] for row in rows] == [
        "row 1: not valid",
        {"text": "a"},
        "row 3: not a JSO",
        "row 4: no text",
        {"text": "b"},
    ]


def test_prose_that_mentions_text_is_not_taken_for_a_header(save):
    lines = ["first post", "send a text, or call", "text", "well, text, me", '"last"']
    assert read(save("\n".join(lines), "a.txt"), plain=True) == [{"text": line} for line in lines]


def swollen_workbook():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id;comment\n1;a\n", "a.csv: no column named text; the columns are id, comment"),
        ("a.jsonl", '{"body": "a"}', "no column named text; the columns are body"),
        ("a.csv", "text,text\na,b\n", "two columns are named text"),
        ("a.csv", "text\na\n".encode("utf-16"), "UTF-16; save it as UTF-8"),
        ("a.xlsx", workbook([["text"], ["a"]])[:2000], "not a readable xlsx file"),
        ("a.xlsx", swollen_workbook, "too large once unpacked"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_says_why(save, name, content, message):
    with pytest.raises(TableError, match=message):
        read(save(content() if callable(content) else content, name))


def posts_in(path, **options):
    with open_posts(path, PostFileOptions(**options)) as file:
        rows = [row for row in file.posts() if not isinstance(row, BadRow)]
    sent = [decode(row.payload())[0] for row in rows]
    for row, other in zip(rows, sent, strict=True):
        if isinstance(row.value, dict):
            assert getattr(decode_value(row.value)[0], "post", None) == getattr(other, "post", None)
    return sent


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-21 14:30",
        "21/03/2026 14:30",
        "3/21/26 2:30 PM",
        "21.03.2026 14:30:00",
        "2026/3/21 14:30",
        "21-Mar-26 14:30",
        "March 21, 2026 2:30 p. m.",
        "46102,604166667",
        "1774103400.0",
        "Sat Mar 21 2026 15:30:00 GMT+0100 (CET)",
    ],
)
def test_dates_are_read_as_spreadsheets_spell_them(save, cell):
    [read] = posts_in(save(f"Text;Created At\na;{cell}\n"))
    assert Clock().context(read.post)["created_at"] == datetime(2026, 3, 21, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["March 2026", "14:30", "12", "1.77E+12", "2026-03-21 14:30 CST", "31/02/2026"])
def test_a_date_that_would_be_a_guess_gives_a_warning(save, cell):
    assert posts_in(save(f"text;created_at\na;{cell}\n"))[0].warnings == ["invalid_field:created_at"]


def test_day_or_month_first_is_settled_by_other_rows_or_the_option_and_never_guessed(save, caplog):
    def month(*others, **options):
        moment = posts_in(save("\n".join(["text,created_at", "a,07/03/2026", *others])), **options)[0].post.created_at
        return moment and moment.month

    assert (month("b,21/03/2026"), month("b,03/21/2026"), month(date_order="mdy")) == (3, 7, 7)
    assert (month(), month("b,21/03/2026", "c,03/21/2026")) == (None, None)
    assert "row 1: 07/03/2026 may have the day or the month first; set --date-order" in caplog.text


def test_cells_become_a_posts_fields(save):
    header = "Nr;Comment;likes;is_reply;author_id;attributes.board;label\n"
    rows = "7.0;42;1.200;VERDADERO;1,23457E+18;cars;x\n;;NaN;no;9;;x\n1.23457E+18;c;;;;;\n"
    first, second, third = posts_in(save(header + rows), text="comment", columns={"id": "nr"})
    expected = {"id": "7", "text": "42", "likes": 1200, "is_reply": True, "attributes": {"board": "cars"}}
    assert (first.post.model_dump(exclude_none=True), first.warnings) == (expected, ["invalid_field:author_id"])
    assert (second.post.id, second.post.text, second.post.is_reply, second.warnings) == ("2", "", False, [])
    assert third.code == "bad_id"


def test_a_json_line_is_sent_as_it_is_but_for_a_missing_id(save):
    with open_posts(save('{"id": 5, "text": "a"}\n\n{"text": "b"}\n{oops', "a.jsonl")) as file:
        assert [row.payload() for row in file.posts()] == [
            b'{"id": 5, "text": "a"}',
            b'{"text":"b","id":"3"}',
            b"{oops",
        ]


def test_training_gets_the_context_that_serving_gives():
    row = Row(1, {"created_at": "21/03/2026 14:30", "likes": "3", "media": "video", "label": "OFP"})
    context = RowReader().context(row, Clock(), ["media"])
    assert context.items() >= {"is_weekend": True, "time_slot": "afternoon", "likes": 3, "media": "video"}.items()
    assert "label" not in context


def test_further_columns_have_their_numbers_spelt_plainly_where_that_is_safe():
    cells = {"15 400": "15400", "1,234,567": "1234567", "-2,5": "-2.5", "1.234,5": "1234.5", "0,125": "0.125"}
    cells |= {same: same for same in ("1,234", "1.234", "007", "1.2.3", "192.168.100.1", "a,b")}
    assert RowReader().fields(Row(1, {cell: cell for cell in cells}), attributes=True)["attributes"] == cells
