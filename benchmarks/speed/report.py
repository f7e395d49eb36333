"""A run's JSON as Markdown tables, and as the figures of the docs page."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.speed.ledger import BenchmarkError
from benchmarks.speed.targets import COMPARISONS, Measured, figure

Results = dict[str, Any]

UTILISATION = 0.7
PARTITIONS_A_REPLICA = 2
MOST_MB = 600
MOST_GROWTH = 1.1
MOST_SECONDS = 2
MOST_SLOWING = 1.5


def replicas(load: float, rate: float) -> int:
    return math.ceil(load / (UTILISATION * rate))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)) if rows else ""


def _judged(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"


def machine(results: Results) -> str:
    run = results["run"]
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    rehearsal = "" if run["scale"] == 1 else f" **A rehearsal at {run['scale']:g} of the usual size.**"
    return (
        f"Measured on {run['date']} with the {run['split']} texts and the bundle {run['bundle']}, on {run['cpu']} "
        f"({run['cores']} cores, {run['vectors']}, {run['memory_gb']} GB), with {versions}.{rehearsal}"
    )


def ratios(results: Results) -> str:
    measured, rows = results["measured"], []
    for each in (each for row in COMPARISONS.values() for each in row if measured.keys() >= set(each.needs)):
        *sides, ratio = each.figures(measured)
        target = _judged(f"{each.target:g}x", ratio >= each.target) if each.target else "none"
        ours, theirs = (f"{_number(side)} {each.unit}" for side in sides)
        rows.append([each.work, ours, each.peer, theirs, f"{_number(ratio)}x", target])
    table = _table(["Work", "Tamiz", "Peer", "Peer's figure", "Times better", "Target"], rows)
    if balanced := measured.get("kafka balanced"):
        spanish, mix = (f"{balanced[sample]['escalated']:.1%}" for sample in ("spanish", "mix"))
        table += f"\n\n`balanced` sent {spanish} of the Spanish posts and {mix} of the mix to the encoder."
    return table


def limits(results: Results) -> str:
    measured, rows = results["measured"], []

    def memory(what: str, found: dict[str, float]) -> None:
        peak, tenfold, count = found["peak_mb"], found["tenfold_peak_mb"], found["posts"]
        flat = _judged(
            f"under {MOST_MB} MB and within {MOST_GROWTH - 1:.0%}", tenfold < min(MOST_MB, MOST_GROWTH * peak)
        )
        rows.append([f"{what}: peak over {count:,} and {10 * count:,} posts", f"{peak:.0f} and {tenfold:.0f} MB", flat])

    for key, what in (
        ("kafka balanced", "A `balanced` worker"),
        ("kafka thorough", "A `thorough` worker"),
        ("pipes balanced", "`tamiz score`, `balanced`"),
    ):
        if key in measured:
            peak = figure(measured, f"{key}/mix/peak_mb")
            rows.append([f"{what}: peak memory", f"{peak:.0f} MB", _judged(f"under {MOST_MB} MB", peak < MOST_MB)])
    if found := measured.get("worker_memory"):
        memory(f"A `balanced` worker under a backlog of {found['backlog']:,}", found)
    if found := measured.get("score_memory"):
        memory("`tamiz score`, `fast`", found)
    if found := measured.get("first_event"):
        waited, target = found["median_seconds"], f"within {MOST_SECONDS} s"
        rows.append(
            ["`tamiz score`: launch to first event", f"{waited:.2f} s", _judged(target, waited <= MOST_SECONDS)]
        )
    for profile in ("balanced", "thorough"):
        if paces := measured.get(f"lengths {profile}"):
            lengths, times = [f"{int(length):,}" for length in paces], list(paces.values())
            rows.append(
                [
                    f"`{profile}`: time for 1,000 characters, in posts of {' / '.join(lengths)}",
                    f"{' / '.join(map(_number, times))} ms",
                    _judged(f"the last within {MOST_SLOWING}x of the first", times[-1] <= MOST_SLOWING * times[0]),
                ]
            )
    return _table(["Measure", "Figure", "Target"], rows)


def sizing(results: Results) -> str:
    measured: Measured = results["measured"]
    rows = []
    for load in (10_000, 1_000_000):
        for profile in ("fast", "balanced", "thorough"):
            if found := measured.get(f"kafka {profile}", {}).get("spanish"):
                count = replicas(load, found["rate"])
                sizes = (count, PARTITIONS_A_REPLICA * count, math.ceil(count * found["peak_mb"] / 1000))
                rows.append([f"{load:,}", f"`{profile}`", *(f"{size:,}" for size in sizes)])
    return _table(["Posts/s", "Profile", "Replicas (cores)", "Partitions", "Memory, GB"], rows)


def peers(results: Results) -> str:
    rows = [
        [f"`{name}`", str(len(tuning["tried"])), ", ".join(f"`{key}={value}`" for key, value in tuning["best"].items())]
        for name, tuning in results["peers"].items()
        if tuning["tried"]
    ]
    return _table(["Peer", "Settings tried", "Fastest"], rows)


def markdown(results: Results) -> str:
    return "\n\n".join(filter(None, (part(results) for part in (machine, ratios, limits, sizing, peers))))


def publish(results: Results, page: Path) -> None:
    """Rewrite what stands between each `<!-- NAME -->` and `<!-- end -->` of the page, and draw its chart."""
    from benchmarks.speed.chart import draw_latency

    blocks = {part.__name__: part(results) for part in (machine, ratios, limits, sizing, peers)} | {"chart": ""}
    if draw_latency(results["measured"], chart := page.with_name(f"{page.stem}-latency.svg")):
        blocks["chart"] = f"![p50 and p99 latency against load]({chart.name})"
    text = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        before = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not before:
            raise BenchmarkError(f"{page} has no <!-- {name} --> block")
        text = f"{text[: before.start(1)]}{block or 'Not measured.'}\n\n{text[before.end(1) :]}"
    page.write_text(text, encoding="utf-8")
