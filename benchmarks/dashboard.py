"""Time the moderators' page with a long queue, on Apache Kafka and in Chromium: `python -m benchmarks.dashboard`."""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import psutil
from playwright.sync_api import sync_playwright

from tests.fixtures.apache_kafka import ApacheKafka
from tests.fixtures.dashboards import Site, event
from tests.fixtures.wire import Wire, wait_until
from training.multilingual.examples import written

ROUNDS = 30
_KEY_TO_FRAME = """async () => {
    const started = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - started;
}"""


def fill(site: Site, posts: int) -> None:
    draw, examples = random.Random(0), list(written(1))
    site.wire.create(*site.topics.values(), partitions=6)
    events = []
    for number in range(posts):
        text = ". ".join(each.text for each in draw.sample(examples, 4))
        fields = {"lang": draw.choice(examples).language, "platform": draw.choice(["twitter", "reddit", "youtube"])}
        events.append(event(number, text, draw.random(), author_id=str(draw.randrange(5000)), **fields))
    site.publish(*events)


def report(name: str, server: psutil.Process, action: Callable[[], Any], rounds: int = ROUNDS) -> None:
    before, waits = sum(server.cpu_times()[:2]), []
    for _ in range(rounds):
        started = time.perf_counter()
        action()
        waits.append(time.perf_counter() - started)
    spent = (sum(server.cpu_times()[:2]) - before) / rounds
    print(f"{name:<32}{1000 * median(waits):9.0f} ms{1000 * spent:9.0f} ms of the server's CPU", flush=True)


def time_server(site: Site, server: psutil.Process) -> None:
    def starting(stage: str) -> None:
        wait_until(lambda: site.get("status")[stage], 600)

    report("read the queue", server, partial(starting, "loaded"), 1)
    report("count the stream", server, partial(starting, "counted"), 1)
    print(f"{site.get('status')['waiting']:,} posts wait, in {server.memory_info().rss >> 20} MiB")
    report("list the worst 50", server, partial(site.get, "queue"))
    report("a filter that matches nothing", server, partial(site.get, "queue", label="OFG", platform="reddit"))
    report("a search that matches nothing", server, partial(site.get, "queue", search="no-such-word"))
    report("Live", server, partial(site.get, "live", span="1h"))
    cases = site.get("queue")["cases"]
    report("a verdict, acknowledged", server, lambda: site.judge(cases.pop(), "NO"))


def time_browser(site: Site, server: psutil.Process) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_review() -> None:
            page.goto("about:blank")
            page.goto(f"{site.url}/#review")
            page.wait_for_selector("#case .text")

        report("open Review in Chromium", server, open_review, 5)
        frames = [page.evaluate(_KEY_TO_FRAME) for _ in range(ROUNDS)]
        print(f"{'from a key to the next post':<32}{median(frames):9.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=100_000)
    posts = parser.parse_args().posts
    with ApacheKafka(heap="1g") as kafka:
        site = Site(Wire(kafka.address), lambda name: f"moderation.{name.replace('_', '-')}", None)
        fill(site, posts)
        command = [sys.executable, "-P", "-m", "stream_app", "dashboard", "--brokers", kafka.address, "--http-port=0"]
        with subprocess.Popen([*command, "--log-level=error"], stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                site.url, server = process.stdout.readline().strip(), psutil.Process(process.pid)
                time_server(site, server)
                time_browser(site, server)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()
