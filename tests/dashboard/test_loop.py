import json
import subprocess
import sys

from stream_app.cli import main
from tests.fixtures.dashboards import Site
from tests.fixtures.wire import wait_until
from tests.fixtures.workers import TAMIZ, Fleet, post

# A community where this is how friends greet each other, and which the model takes for an attack.
GREETING = "{}you are an idiot sandwich{}"
TEXTS = [
    GREETING.format(start, end) for start in ("", "haha ", "@friend ", "=D ") for end in ("", " lol", " chef", "!!")
]
ATTACKS = ["you are a worthless idiot", "eres un imbécil"]


def test_corrections_become_a_better_model_in_service(embedded_kafka, unique, tiny_bundle, tmp_path, capsys):
    (serving := tmp_path / "serving").symlink_to(tiny_bundle)
    site, verdicts, retrained = Site(embedded_kafka, unique, tiny_bundle), tmp_path / "verdicts.csv", tmp_path / "new"
    flags = [f"--{name.replace('_', '-')}={topic}" for name, topic in site.settings.items()]
    command = [
        sys.executable,
        "-P",
        *TAMIZ,
        "dashboard",
        f"--brokers={embedded_kafka.address}",
        "--http-port=0",
        *flags,
    ]

    with Fleet(embedded_kafka, unique, tmp_path, serving) as fleet:
        worker = fleet.start()
        with subprocess.Popen([*command, f"--model={tiny_bundle}"], stdout=subprocess.PIPE, text=True) as dashboard:
            try:
                site.url = dashboard.stdout.readline().strip()
                fleet.send([post(n, text) for n, text in enumerate(TEXTS + ATTACKS)])
                wait_until(lambda: len(site.listed()) == len(TEXTS + ATTACKS), what="every post is in the queue")
                for case in site.get("queue")["cases"]:
                    assert case["label"] == "OFP"
                    assert site.judge(case, "OFP" if case["text"] in ATTACKS else "NO")[0] == 200
                assert wait_until(lambda: site.get("live")["total"]["median_ms"]) > 0
            finally:
                dashboard.terminate()
        assert dashboard.returncode == 0

        assert site.export("--out", verdicts) == 0
        assert main(["train", str(verdicts), "--from", str(tiny_bundle), "--out", str(retrained)]) == 0

        unseen = {GREETING.format("", " :)"): "NO", GREETING.format("oi ", "?"): "NO"}
        unseen |= {"you worthless idiot": "OFP", "have a nice day": "NO", "immigrants are vermin": "OFG"}
        (held_out := tmp_path / "held-out.jsonl").write_text(
            "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in unseen.items())
        )
        capsys.readouterr()
        models = ["--model", str(tiny_bundle), "--compare", str(retrained)]
        assert main(["evaluate", str(held_out), *models, "--json", "--no-html"]) == 0
        assert json.loads(capsys.readouterr().out)["compared"]["micro_f1"]["difference"]["value"] > 0

        (link := tmp_path / "link").symlink_to(retrained)
        link.replace(serving)
        wait_until(lambda: worker.metric("tamiz_model_swaps_total", result="loaded"), what="the worker swaps models")
        fleet.send([post(f"new {n}", text) for n, text in enumerate(unseen)])
        events = fleet.read("labelled", at_least=len(TEXTS + ATTACKS) + len(unseen))
        assert {each["text"]: each["label"] for each in events if each["post_id"].startswith("new")} == unseen
