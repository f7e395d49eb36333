"""Run one peer: NAME alone reads stdin, and NAME BROKER GROUP SOURCE SINK reads Kafka."""

import asyncio
import sys

from benchmarks.speed.peers import loops
from benchmarks.speed.peers.scorers import at_its_best


def main(name: str, *route: str) -> None:
    if not route:
        loops.on_pipes(at_its_best(name))
    elif name in ("minilm", "tfidf"):
        asyncio.run(loops.on_aiokafka(at_its_best(name), *route))
    else:
        from benchmarks.speed.peers import faust_apps

        if name == "tutorial":
            asyncio.run(faust_apps.tutorial(*route))
        else:
            asyncio.run(faust_apps.with_take(at_its_best(name), *route))


if __name__ == "__main__":
    main(*sys.argv[1:])
