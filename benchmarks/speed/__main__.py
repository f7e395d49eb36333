"""Time Tamiz beside its peers on Apache Kafka. Needs Linux, Java, Maven, the `train` extra and an idle machine."""

import argparse
import json
import logging
import os
import platform
import re
import sys
import time
from contextlib import ExitStack
from datetime import date
from importlib.metadata import version
from pathlib import Path

import psutil
from confluent_kafka import KafkaException

from benchmarks.speed import report
from benchmarks.speed.contenders import Launcher
from benchmarks.speed.ledger import BenchmarkError
from benchmarks.speed.measurements import Measurements
from benchmarks.speed.peers.scorers import BUILDERS
from benchmarks.speed.peers.tuning import prepare
from benchmarks.speed.processes import ROOT
from benchmarks.speed.samples import Texts
from benchmarks.speed.targets import ROWS, needs
from models.bundle import open_bundle
from schemas.errors import TamizError
from tests.fixtures.apache_kafka import fetch_jars, missing_tools

log = logging.getLogger("benchmarks.speed")

_LIBRARIES = ("onnxruntime", "torch", "transformers", "scikit-learn", "faust-streaming", "aiokafka")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--data", type=Path, help="the corpora's folder")
    task.add_argument("--publish", type=Path, metavar="JSON", help="measure nothing: write a run into the docs page")
    parser.add_argument("--model", type=Path, help="a bundle's folder; default: the one that ships")
    parser.add_argument("--split", choices=["test", "train"], default="test", help="tune on train, report on test")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every sample's size, for a rehearsal")
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "speed.json", help="where the JSON goes")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "speed.md", help="the page for --publish")
    given = parser.parse_args()
    if not 0 < given.scale <= 1:
        parser.error("--scale is over 0 and at most 1")
    return given


def _describe(given: argparse.Namespace, cores: int) -> dict[str, object]:
    manifest, cpuinfo = open_bundle(given.model).manifest, Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", cpuinfo)
    kafka = re.findall(r"kafka-clients-([\d.]+)\.jar", " ".join(path.name for path in fetch_jars().iterdir()))[0]
    return {
        "date": date.today().isoformat(),
        "split": given.split,
        "scale": given.scale,
        "bundle": f"{manifest.name} {manifest.version}",
        "cpu": name[1] if name else platform.machine(),
        "vectors": next((flag.upper() for flag in ("avx512_vnni", "avx2") if flag in cpuinfo), "no AVX2"),
        "cores": cores,
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "load_before": os.getloadavg()[0],
        "versions": {"Python": platform.python_version(), "Apache Kafka": kafka, **{n: version(n) for n in _LIBRARIES}},
    }


def _run(given: argparse.Namespace) -> bool:
    """A measurement that fails is named and left out. The JSON is saved after each."""
    if missing := missing_tools():
        raise BenchmarkError(f"Apache Kafka needs {' and '.join(missing)}")
    cores, texts = sorted(os.sched_getaffinity(0)), Texts(given.data, given.split)
    launcher = Launcher(given.model and given.model.resolve(), cores, texts.warm_up)
    keys = list(dict.fromkeys(key for row in given.only for key in needs(row)))
    results: report.Results = {"run": _describe(given, len(cores)), "failed": []}
    results["peers"] = {
        name: prepare(name, given.data, given.scale) for name in BUILDERS if any(name in key for key in keys)
    }
    # The broker inherits this, so it stays off the contender's core, and off both where the machine has a third.
    os.sched_setaffinity(0, cores[:-2] or cores[:1])
    given.out.parent.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    with ExitStack() as stack:
        measurements = Measurements(launcher, texts, given.scale, stack)
        results["measured"] = measurements.figures
        # The run without a model goes first, since its traffic also warms the broker's JVM for all the others.
        for key in sorted(keys, key=lambda key: key != "kafka no-model"):
            try:
                measurements.make(key)
            except (BenchmarkError, KafkaException) as error:
                log.error("Could not measure %s: %s", key, error)
                results["failed"].append(key)
            results["run"]["seconds"] = round(time.monotonic() - started)
            given.out.write_text(json.dumps(results, indent=1) + "\n")
    print(report.markdown(results))
    log.info("Wrote %s", given.out)
    return not results["failed"]


def main() -> int:
    given = _arguments()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        if given.publish:
            report.publish(json.loads(given.publish.read_text()), given.page)
            return 0
        return 0 if _run(given) else 1
    except (BenchmarkError, TamizError, OSError) as error:
        log.error("%s", error)
        return 1


if __name__ == "__main__":
    sys.exit(main())
