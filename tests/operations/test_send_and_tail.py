import signal
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import orjson
from confluent_kafka.admin import NewPartitions
from hypothesis import example, given
from hypothesis import strategies as st

from stream_app.console.lines import json_line, text_line
from tests.fixtures.wire import wait_until

TAMIZ = [sys.executable, "-P", "-m", "stream_app"]
HOSTILE = "[bold]x[/bold] :smile: \x1b]0;title\x07 \x9b2J \u202e\r\nforged line"


def event(text):
    return orjson.dumps({"post_id": "1", "action": "flag", "label": "OFP", "score": 0.9, "text": text, "lang": text})


def test_a_table_is_sent_as_posts_and_a_refused_row_is_named(site, tmp_path):
    site.wire.create(site.posts, partitions=1, config={"max.message.bytes": "2000"})
    file = tmp_path / "posts.csv"
    file.write_text(f"Text;email;likes\nhola;a@b.example;3\n{'long ' * 999};;\nadiós;;\n", encoding="utf-8")
    status, out, err = site.tamiz("send", file)
    assert (status, out) == (1, f"Sent 2 to {site.posts}; 1 not sent\n")
    assert "posts.csv: row 2" in err
    assert site.values(site.posts) == [{"id": "1", "text": "hola", "likes": "3"}, {"id": "3", "text": "adiós"}]


def test_json_is_sent_as_it_stands_and_tail_gives_it_back(embedded_site, tmp_path):
    lines = [f'{{"id": {2**70 + n}, "text": "hello"}}' for n in range(25)]
    (file := tmp_path / "posts.jsonl").write_text("\n".join(lines))
    assert embedded_site.tamiz("send", file, "--rate", 500)[0] == 0
    tail = ("tail", embedded_site.posts)
    assert sorted(embedded_site.tamiz(*tail, "--from-beginning", "--no-follow")[1].splitlines()) == lines
    assert len(embedded_site.tamiz(*tail, "--no-follow")[1].splitlines()) == 10
    assert len(embedded_site.tamiz(*tail, "--limit", 3)[1].splitlines()) == 3


def test_tail_ends_past_transaction_markers_and_hides_aborted_records(site):
    assert "there is no topic" in site.tamiz("tail", "--no-follow")[2]
    site.wire.create(site.labelled, partitions=1)
    producer = site.wire.producer(**{"transactional.id": site.group})
    producer.init_transactions(60)
    for text, end in [(HOSTILE, producer.commit_transaction), ("aborted", producer.abort_transaction)]:
        producer.begin_transaction()
        producer.produce(site.labelled, event(text))
        producer.flush(60)
        end(60)
    site.wire.read(site.labelled, 1)
    [line] = site.tamiz("tail", "--no-follow", "--no-json")[1].splitlines()
    assert "flag   OFP 0.90" in line
    assert line.endswith("[bold]x[/bold] :smile: �]0;title� �2J � forged line")


def test_a_live_pipe_reaches_a_tail_that_started_before_the_topic(site):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    tail, send = (subprocess.Popen([*TAMIZ, *words], **pipes) for words in (["tail", site.posts], ["send", "-"]))
    try:
        assert "Waiting" in tail.stderr.readline()
        print("hello", file=send.stdin, flush=True)
        assert orjson.loads(tail.stdout.readline())["text"] == "hello"
        site.wire.admin.create_partitions([NewPartitions(site.posts, 2)])[site.posts].result()
        producer = site.wire.producer()
        wait_until(lambda: len(producer.list_topics(site.posts).topics[site.posts].partitions) == 2)
        producer.produce(site.posts, b"not JSON", partition=1)
        producer.flush(60)
        assert tail.stdout.readline() == '"not JSON"\n'
        for process in (tail, send):
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert "Traceback" not in process.stderr.read()
    finally:
        tail.kill()
        send.kill()


@given(st.binary() | st.text().map(event) | st.text().map(str.encode))
@example(event(HOSTILE))
@example(b'{\n\t"pretty": "\xc2\x85"\r\n}')
def test_any_record_makes_one_line_without_controls(value):
    as_json = json_line(value).decode().removesuffix("\n")
    for line in (as_json, text_line(SimpleNamespace(value=value, timestamp=-1)).plain):
        assert not {unicodedata.category(each) for each in line} & {"Cc", "Zl", "Zp"}
    try:
        meant = orjson.loads(value)
    except orjson.JSONDecodeError:
        meant = value.decode(errors="replace")
    assert orjson.loads(as_json) == meant
