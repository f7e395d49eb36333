import os
import re
import signal
import subprocess
import sys
import urllib.request
from collections import Counter
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pytest

from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.demo.traffic import samples, traffic
from stream_app.pipeline import Pipeline, Record
from stream_app.settings import TopicNames


@contextmanager
def demo(folder, bundle, *words):
    """The installed command, in a process group that must be empty afterwards."""
    for name in ("models", "schemas"):
        (folder / f"{name}.py").write_text("raise SystemExit('this is the user\\'s own module')")
    command = [Path(sys.executable).with_name("tamiz"), "demo", "--model", bundle, *words]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()
        assert process.stderr.read() == ""
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert {path.name for path in folder.iterdir()} == {"models.py", "schemas.py"}


def test_the_demo_labels_every_post_raises_the_pile_on_and_ends(tmp_path, tiny_bundle):
    with demo(tmp_path, tiny_bundle, "--posts", "200") as process:
        shown = process.stdout.read()
        assert process.wait() == 0
    assert len(re.findall(r"^\S+ (?:allow|review|flag) ", shown, re.MULTILINE)) == 200
    assert re.search(r"ALERT +pile-on", shown)
    assert shown.splitlines()[-1].startswith("200 labelled")
    assert "\x1b" not in shown


def test_the_page_opens_and_ctrl_c_leaves_nothing_behind(tmp_path, tiny_bundle):
    with demo(tmp_path, tiny_bundle) as process:
        address = next(found[0] for line in process.stdout if (found := re.search(r"http://127\S+", line)))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as page:
            assert b"<html" in page.read()
        assert any(" allow " in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_each_sample_comes_through_its_platforms_shape_unchanged(tiny_bundle):
    records = [Record(str(place), each.value) for place, each in enumerate(islice(traffic(TopicNames()), 400))]
    events = Pipeline(Classifier(ModelOptions(model=tiny_bundle))).moderate(records).events
    assert len({event["post_id"] for event in events}) == 400
    assert {event["text"] for event in events} == {text for _, text in samples("posts") + samples("pile_on")}
    assert len({event["platform"] for event in events}) == 7
    assert {warning for event in events for warning in event["warnings"]} <= {"untrained_language"}
    assert all(event["author_id"] and event["target_id"] for event in events)
    assert max(Counter(event["target_id"] for event in events).values()) == len(samples("pile_on"))
