import random
import re
import shutil
from statistics import mean

import orjson
import pytest

from benchmarks.speed import report
from benchmarks.speed.ledger import BenchmarkError, Ledger
from benchmarks.speed.processes import ROOT
from benchmarks.speed.samples import like


def test_samples_of_any_size_are_distinct_and_as_long_as_their_corpus():
    draw = random.Random(0)
    texts = [f"{number:05}" + "x" * int(draw.lognormvariate(4.5, 0.8)) for number in range(10_000)]
    for count in (100, 1000, 10_000):
        sample = like(texts, count)
        assert len(set(sample)) == count
        assert mean(map(len, sample)) == pytest.approx(mean(map(len, texts)), rel=0.02)


def test_a_repeated_event_does_not_stand_in_for_a_missing_one():
    ledger = Ledger(range(2))
    for at in (1, 2):
        ledger.enter(orjson.dumps({"post_id": "0", "label": "NO"}), at)
    assert ledger.answered == {0: 1}
    with pytest.raises(BenchmarkError, match="1 posts got no event"):
        ledger.check()


def test_the_page_gets_its_ratios_verdicts_and_sizes_from_the_run(tmp_path):
    def drained(rate):
        figures = {"rate": rate, "cpu_rate": rate, "escalated": 0.1, "peak_mb": 250}
        return {"spanish": figures, "mix": figures}

    def delayed(p99):
        return {"0.5": {"rate": 50, "p50_ms": 10, "p99_ms": p99}}

    measured = {
        "kafka balanced": drained(600),
        "kafka minilm": drained(100),
        "latency balanced": delayed(30),
        "latency minilm": delayed(90),
        "two_workers": {"rate": 900, "cpu_rate": 540},
    }
    run = dict.fromkeys(("date", "split", "bundle", "cpu", "cores", "vectors", "memory_gb"), "?")
    results = {"run": run | {"scale": 1, "versions": {}}, "peers": {}, "measured": measured}
    page = tmp_path / "speed.md"
    shutil.copy(ROOT / "docs" / "speed.md", page)
    report.publish(results, page)
    text = page.read_text()
    assert re.search(r"Kafka, Spanish .* 6.00x \| 8x, \*\*missed", text)
    assert re.search(r"Kafka, mix .* 6.00x \| 5x, met", text)
    assert re.search(r"p99 .* 3.00x \| 2x, met", text)
    assert re.search(r"by CPU time .* 1.80x \| 1.7x, met", text)
    assert "| 10,000 | `balanced` | 24 | 48 | 6 |" in text
    assert (tmp_path / "speed-latency.svg").exists()
    report.publish(results, page)
    assert page.read_text() == text
