"""Posts per second of `tamiz serve` with many clients, as a share of `tamiz score` on the same posts."""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import quantiles
from time import perf_counter
from typing import NamedTuple

import aiohttp
import psutil

from training.corpora import load

TAMIZ = [sys.executable, "-P", "-m", "stream_app"]


class Cost(NamedTuple):
    """Of the posts alone: start-up and the first post are left out on both sides."""

    seconds: float
    cpu_seconds: float


def _spent(process: "subprocess.Popen[str]") -> Cost:
    used = psutil.Process(process.pid).cpu_times()
    return Cost(perf_counter(), used.user + used.system)


def _since(start: Cost, process: "subprocess.Popen[str]") -> Cost:
    return Cost(*(now - then for now, then in zip(_spent(process), start, strict=True)))


def time_score(posts: Sequence[str], flags: Sequence[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.jsonl")
        path.write_text("\n".join([posts[0], *posts]))
        with subprocess.Popen([*TAMIZ, "score", path, *flags], stdout=subprocess.PIPE, encoding="utf-8") as process:
            assert process.stdout and process.stdout.readline()
            start = _spent(process)
            for _ in posts:
                assert process.stdout.readline(), "tamiz score ended early"
            return _since(start, process)


async def _ask(url: str, bodies: Iterator[str], clients: int) -> list[float]:
    """Each client sends its next request when the last is answered. Gives each request's latency."""
    latencies: list[float] = []

    async def client(session: aiohttp.ClientSession) -> None:
        for body in bodies:
            sent = perf_counter()
            async with session.post(f"{url}/v1/moderate", data=body) as response:
                assert not json.loads(await response.read())["errors"]
            latencies.append(perf_counter() - sent)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return latencies


def time_serve(posts: Sequence[str], flags: Sequence[str], clients: int, size: int) -> tuple[Cost, list[float]]:
    bodies = [f"[{','.join(posts[start : start + size])}]" for start in range(0, len(posts), size)]
    with subprocess.Popen([*TAMIZ, "serve", "--http-port", "0", *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr or () if (found := re.search(r"http://[\d.:]+", line)))
            asyncio.run(_ask(url, iter(posts[:1]), 1))
            start = _spent(process)
            latencies = asyncio.run(_ask(url, iter(bodies), clients))
            return _since(start, process), latencies
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--posts", type=int, default=6000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 32], help="posts in a request")
    parser.add_argument("--profile", default="balanced")
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()
    texts = list(dict.fromkeys(load("offendes", options.data, "test").texts))[: options.posts]
    posts = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    flags = ["--profile", options.profile, "--threads", options.threads]

    alone = time_score(posts, [*flags, "--log-level", "warning"])
    print("| Way | posts/s | of `score` | of `score`, by CPU time | p50 | p99 |\n|---|---|---|---|---|---|")
    print(f"| `tamiz score` | {len(posts) / alone.seconds:,.0f} | | | | |")
    for size in options.sizes:
        cost, latencies = time_serve(posts, flags, options.clients, size)
        percentiles = quantiles(latencies, n=100, method="inclusive")
        print(
            f"| {options.clients} clients, {size} a request | {len(posts) / cost.seconds:,.0f} "
            f"| {alone.seconds / cost.seconds:.0%} | {alone.cpu_seconds / cost.cpu_seconds:.0%} "
            f"| {percentiles[49] * 1000:.0f} ms | {percentiles[98] * 1000:.0f} ms |"
        )


if __name__ == "__main__":
    main()
