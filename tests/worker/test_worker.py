import base64
import json
import shutil
import subprocess
import sys

import pytest

from models.bundle import open_bundle, seal
from tests.fixtures.apache_kafka import free_port
from tests.fixtures.bundles import build_tiny_bundle
from tests.fixtures.faulty_worker import FATAL, HANGS, NAN, RAISES
from tests.fixtures.wire import Wire, wait_until
from tests.fixtures.workers import FAULTY, Fleet, post


@pytest.fixture
def fleet(kafka, unique, tmp_path, tiny_bundle):
    with Fleet(kafka, unique, tmp_path, tiny_bundle) as fleet:
        yield fleet


@pytest.fixture(scope="module")
def second_bundle(tmp_path_factory):
    return build_tiny_bundle(tmp_path_factory.mktemp("second-bundle"), "second")


def test_posts_are_routed_and_counted(fleet, unique):
    worker = fleet.start(label_topics=f"NOM={unique('swearing')}").wait_ready()
    texts = ["have a nice day", "you are an idiot", "this is fucking great"]
    deleted = json.dumps({"delete": {"status": {"id_str": "7", "user_id_str": "9"}}}).encode()
    fleet.send([*(post(n, text, target_id=4) for n, text in enumerate(texts)), None, deleted, b"{"])
    fleet.wait_committed()

    labelled = sorted((each.key(), each.headers()[:1]) for each in fleet.wire.read(fleet.topics["labelled"]))
    assert labelled == [(b"%d" % n, [("label", label)]) for n, label in enumerate([b"NO", b"OFP", b"NOM"])]
    assert [event["post_id"] for event in fleet.read("offensive")] == ["1"]
    assert [message.key() for message in fleet.wire.read(unique("swearing"))] == [b"2"]
    assert [notice["post_id"] for notice in fleet.read("deletions")] == ["7"]

    assert worker.metric("tamiz_records_total") == worker.metric("tamiz_end_to_end_seconds_count") == 6
    assert worker.metric("tamiz_posts_total") == worker.metric("tamiz_batch_size_sum") == 3
    assert worker.metric("tamiz_labels_total", label="OFP") == worker.metric("tamiz_actions_total", action="flag") == 1
    assert worker.metric("tamiz_skipped_total") == worker.metric("tamiz_dead_letters_total", code="not_json") == 1
    assert worker.metric("tamiz_model_info", name="tiny") == 1
    for stage in ("decode", "context", "score", "route", "publish"):
        assert worker.metric("tamiz_stage_seconds_count", stage=stage)

    status, answer = worker.get("/v1/moderate", post(9, "you are an idiot"))
    assert (status, json.loads(answer)["events"][0]["label"]) == (200, "OFP")
    worker.stop()
    assert all(json.loads(line)["level"] != "error" for line in worker.log.splitlines())
    assert "idiot" not in worker.log


def test_bad_records_are_dead_lettered_and_their_neighbours_labelled(apache_kafka, unique, tmp_path, tiny_bundle):
    bad = {
        "not_json": b'{"id": 1, "text": "cut',
        "not_utf8": b'{"id": 1, "text": "\xff\xfe"}',
        "too_deep": b"[" * 100_000,
        "bad_text": b'{"id": 1}',
        "too_large": post(1, padding="." * (3 << 20)),
        "text_too_long": post(1, "a" * 65_537),
    }
    with Fleet(apache_kafka, unique, tmp_path, tiny_bundle) as fleet:
        apache_kafka.create(*fleet.inputs, partitions=1, config={"max.message.bytes": str(4 << 20)})
        records = [*bad.items(), ("model", post(1, RAISES)), ("model", post(1, NAN))]
        fleet.send([each for n, record in enumerate(records) for each in (record, post(f"good {n}"))])
        worker = fleet.start(FAULTY)
        fleet.wait_committed()
        assert sorted(event["post_id"] for event in fleet.read("labelled")) == [f"good {n}" for n in range(8)]
        letters = [(each.key(), json.loads(each.value())) for each in apache_kafka.read(fleet.topics["dead_letter"])]
        assert len(letters) == 8
        for key, letter in letters:
            code, value = records[int(letter["event_id"].rpartition(":")[2]) // 2]
            assert key.decode() == letter["code"] == code
            assert letter["reason"]
            assert code == "too_large" or base64.b64decode(letter["value_base64"]) == value
        assert RAISES not in worker.log


def test_a_model_that_fails_on_every_post_stops_the_worker_and_loses_nothing(fleet):
    worker = fleet.start(FAULTY).wait_ready()
    fleet.send([post(n, FATAL) for n in range(50)])
    assert worker.process.wait(120) == 1
    assert worker.log.splitlines()[-1].startswith("tamiz: the model fails on every post")
    assert "Traceback" not in worker.log
    assert (fleet.read("dead_letter"), fleet.lag()) == ([], 50)


def test_a_model_that_fails_under_http_stops_an_idle_worker_too(fleet):
    worker = fleet.start(FAULTY).wait_ready()
    assert worker.get("/v1/moderate", post(1, FATAL))[0] >= 500
    assert worker.process.wait(120) == 1


def test_the_probes_follow_the_model_and_a_stuck_worker_still_stops(fleet, tmp_path):
    (hold := tmp_path / "hold").touch()
    worker = fleet.start(FAULTY, {"HOLD": str(hold)}, stall_timeout=1, drain_timeout=1)
    wait_until(lambda: worker.get("/healthz")[0] == 200)
    assert worker.get("/readyz")[0] == 503
    hold.unlink()
    worker.wait_ready()
    fleet.send([post(1, HANGS)])
    wait_until(lambda: worker.get("/healthz")[0] == 503 and worker.metric("tamiz_lag_records") == 1)
    worker.process.terminate()
    assert worker.process.wait(120) == 1
    assert fleet.lag() == 1


def test_a_new_bundle_is_swapped_in_and_a_damaged_one_is_not(fleet, tmp_path, tiny_bundle, second_bundle):
    shutil.copytree(tiny_bundle, live := tmp_path / "live")
    worker, sent = fleet.start(model=live, model_poll=0.2).wait_ready(), []

    def busy_until(result):
        def swapped():
            sent.append(str(len(sent)))
            fleet.send([post(sent[-1])])
            return worker.metric("tamiz_model_swaps_total", result=result)

        wait_until(swapped)
        swapped()
        events = {event["post_id"]: event for event in fleet.read("labelled", at_least=len(sent))}
        assert sorted(events) == sorted(sent)
        return events[sent[-1]]["model"]["name"]

    shutil.copy(second_bundle / "manifest.json", live)
    (live / "encoder.onnx").write_bytes(b"cut short")
    assert busy_until("refused") == "tiny"
    assert "encoder.onnx does not match its checksum" in worker.log
    shutil.copytree(second_bundle, live, dirs_exist_ok=True)
    assert busy_until("loaded") == "second"
    assert worker.metric("tamiz_model_info") == worker.metric("tamiz_model_info", name="second") == 1
    assert worker.metric("tamiz_assignments_total") == 1


def test_a_shadow_model_is_compared_and_never_acted_on(fleet, tmp_path, tiny_bundle):
    shutil.copytree(tiny_bundle, candidate := tmp_path / "candidate")
    seal(candidate, open_bundle(candidate).manifest.model_copy(update={"labels": ("NOM", "NO", "OFP", "OFG")}))
    worker = fleet.start(shadow=candidate, shadow_share=1).wait_ready()
    fleet.send([post(1), post(2, "you are an idiot"), post(3, "you are an idiot"), post(4, "immigrants are vermin")])
    wait_until(lambda: worker.metric("tamiz_shadow_posts_total") == 4)
    assert worker.metric("tamiz_shadow_posts_total", label="NO", shadow_label="NOM") == 1
    assert worker.metric("tamiz_shadow_disagreements_total", field="label") == 1
    worker.stop()
    assert "disagrees on 25.0% of labels and 0.0% of actions, over 4 posts" in worker.log
    assert sorted(event["label"] for event in fleet.read("labelled")) == ["NO", "OFG", "OFP", "OFP"]


@pytest.mark.parametrize("shedding", [False, True])
def test_posts_are_shed_only_on_request_and_only_under_lag(fleet, shedding):
    fleet.wire.create(*fleet.inputs)
    fleet.send([post(n) for n in range(3000)])
    fleet.start(profile="thorough", **({"shed_lag": 100} if shedding else {}))
    fleet.wait_committed()
    fleet.send([post("calm")])
    events = {event["post_id"]: event for event in fleet.read("labelled", at_least=3001)}
    kinds = {(event["model"]["stage"], *event["warnings"]) for event in events.values()}
    assert kinds == ({("full",), ("fast", "shed_under_overload")} if shedding else {("full",)})
    assert events["calm"]["model"]["stage"] == "full"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "connection refused"),
        ({"model": "missing"}, "cannot open the bundle"),
        ({"session_timeout": "soon"}, "SESSION_TIMEOUT"),
    ],
)
def test_a_bad_start_gives_one_message(embedded_kafka, unique, tmp_path, tiny_bundle, settings, message):
    with Fleet(embedded_kafka, unique, tmp_path, tiny_bundle) as fleet:
        worker = fleet.start(brokers=f"127.0.0.1:{free_port()}", connect_timeout=0.5, log_level="warning", **settings)
        assert worker.process.wait(120) != 0
        (line,) = worker.log.splitlines()
        assert message in line


def test_the_broker_command_serves_a_worker(unique, tmp_path, tiny_bundle):
    command = [sys.executable, "-P", "-m", "stream_app", "broker"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as broker:
        try:
            wire = Wire(broker.stdout.readline().strip(), embedded=True)
            with Fleet(wire, unique, tmp_path, tiny_bundle) as fleet:
                worker = fleet.start().wait_ready()
                fleet.send([post(1, "you are an idiot")])
                assert fleet.read("offensive", at_least=1)[0]["label"] == "OFP"
                worker.stop()
        finally:
            broker.terminate()
        assert broker.wait(60) == 0
        assert "not for production" in broker.stderr.read()
