"""Model-written, model-labelled posts for what the corpora lack: identities named kindly, and hate without swearing.

Each file under `examples/` has frames by label and kind, and the words that fill their slots.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

FOLDER = Path(__file__).parent / "examples"
_SLOT = re.compile(r"\{(\w+)\}")
_HELD_OUT_EVERY = 8


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    kind: str
    language: str


def written(fills: int, held_out: bool = False, seed: int = 0) -> Iterator[Example]:
    """Each frame `fills` times, or a third as often if it has no slot.

    Frames are held out by their place in the file, since languages have similar frames in the same places.
    """
    random = Random(seed)
    for path in sorted(FOLDER.glob("*.toml")):
        labels = tomllib.loads(path.read_text(encoding="utf-8"))
        slots = {name: _lines(words) for name, words in labels.pop("slots").items()}
        for label, kinds in labels.items():
            for kind, frames in kinds.items():
                for place, frame in enumerate(_lines(frames), 1):
                    if (place % _HELD_OUT_EVERY == 0) == held_out:
                        for _ in range(fills if _SLOT.search(frame) else max(1, fills // 3)):
                            yield Example(_fill(frame, slots, random), label, kind, path.stem)


def identities(language: str) -> list[str]:
    slots = tomllib.loads((FOLDER / f"{language}.toml").read_text(encoding="utf-8"))["slots"]
    return _lines(slots["groups"]) + _lines(slots["member"])


def _fill(frame: str, slots: dict[str, list[str]], random: Random) -> str:
    return _SLOT.sub(lambda slot: random.choice(slots[slot[1]]), frame)


def _lines(block: str) -> list[str]:
    return [line.strip() for line in block.splitlines() if line.strip()]
