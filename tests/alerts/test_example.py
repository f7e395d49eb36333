import json
import signal
import subprocess
import sys
from pathlib import Path

from tests.fixtures.alerts import event, keyed

EXAMPLE = Path(__file__).parents[2] / "examples/watch_topics.py"


def test_the_example_consumer_reports_each_watched_post_once(kafka, unique):
    topic, group = unique("offensive"), unique("group")
    first, last = event(text="The REFEREE is an idiot"), event(text="idiot election")
    kafka.create(topic)
    kafka.send(topic, keyed([first, first, event(), event(text=None), last]))
    command = [sys.executable, "-I", EXAMPLE, kafka.address, "referee", "election", "--topic", topic, "--group", group]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            lines = [json.loads(process.stdout.readline()) for _ in range(2)]
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert lines == [
        {"word": "referee", "post_id": first["post_id"], "label": "OFP"},
        {"word": "election", "post_id": last["post_id"], "label": "OFP"},
    ]
