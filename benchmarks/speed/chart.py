"""p50 and p99 against load, for Tamiz and the tuned peer."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.speed.targets import Measured

_SIDES = {"latency balanced": ("Tamiz balanced", "#0072b2"), "latency minilm": ("Tuned MiniLM", "#d55e00")}


def draw_latency(measured: Measured, path: Path) -> bool:
    """False if the run did not measure latency."""
    if not measured.keys() >= _SIDES.keys():
        return False
    chart = Figure(figsize=(7, 4), layout="constrained")
    axes = chart.subplots()
    for key, (side, colour) in _SIDES.items():
        points = list(measured[key].values())
        for percentile, line in (("p99", "o-"), ("p50", "s--")):
            loads, delays = ([point[name] for point in points] for name in ("rate", f"{percentile}_ms"))
            axes.loglog(loads, delays, line, color=colour, markersize=4, label=f"{side}, {percentile}")
    axes.set(xlabel="Posts a second offered to one core", ylabel="From produce to event, ms")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    axes.legend()
    # The same figures give the same file.
    with rc_context({"svg.hashsalt": "tamiz", "svg.fonttype": "none"}):
        chart.savefig(path, metadata={"Date": None})
    return True
