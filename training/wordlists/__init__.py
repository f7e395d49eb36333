"""The word lists of the linguistic and negation parts: those that ship, the user's, and those learned from labels."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import orjson

from models.batch import Array, Batch
from models.linguistic.wording import occurrences, spelt_out
from models.manifest import PartSpec
from models.parts.negation import GAP
from models.text.normaliser import normalise
from schemas.errors import TamizError
from training.dataset import Dataset
from training.evaluation.metrics import indicators

NEGATION = "negation.cues"
DICTIONARY = "dictionary"
TELLING_WORDS = 150
# Rarer words would let a list remember single rows, and keep a name or a number from one post in the bundle.
LEAST_TEXTS = 3
_LEAST_EVIDENCE = 2.5


def fit_linguistic(
    folder: Path, batch: Batch, dataset: Dataset, own: Sequence[Path] = (), name: str = "linguistic"
) -> PartSpec:
    """Write the part's file into `folder`. `batch` holds the rows of `dataset`; `own` are the user's lists."""
    lists = word_lists(own)
    del lists[NEGATION]
    words = np.array(spelt_out(batch.words), object)
    owners, which = occurrences(batch.words)
    texts = np.bincount(which, minlength=len(words))
    dictionary = lists.pop(DICTIONARY, None) or sorted(words[texts >= LEAST_TEXTS])
    for label, rows in _sides(dataset).items():
        inside = np.bincount(which, rows[owners], len(words))
        lists[f"learned.{label}"] = [word for word in words[_telling(inside, texts, rows.mean())] if word != "*"]
    (folder / f"{name}.json").write_bytes(orjson.dumps({"lists": lists, "dictionary": dictionary}))
    return PartSpec(kind="linguistic", options={"file": f"{name}.json"})


def fit_negation(own: Sequence[Path] = ()) -> PartSpec:
    return PartSpec(kind="negation", options={"cues": word_lists(own)[NEGATION]})


def word_lists(own: Sequence[Path] = ()) -> dict[str, list[str]]:
    """The lists of every shipped language, as `family.name`, with the user's files added.

    A file has an entry on each line. It extends the list that it is named after (`insults.txt`, `negation.txt`), is
    the `dictionary.txt`, or else makes a new list.
    """
    lists: dict[str, list[str]] = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for family, named in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for name, entries in named.items():
                lists.setdefault(f"{family}.{name}", []).extend(entries.split(","))
    homes = {name.partition(".")[2]: name for name in lists} | {"negation": NEGATION, DICTIONARY: DICTIONARY}
    for path in own:
        stem = path.stem.lower()
        lists.setdefault(homes.get(stem, f"own.{stem}"), []).extend(_read_list(path))
    return {name: _cues(entries) if name == NEGATION else _entries(entries) for name, entries in lists.items()}


def _read_list(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise TamizError(f"cannot read the word list {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TamizError(f"the word list {path} is not UTF-8; save it as UTF-8") from None


def _entries(typed: Iterable[str]) -> list[str]:
    """Spelt as the normaliser spells the texts that they must match."""
    entries = ((normalise(entry.rstrip("*")), entry.endswith("*")) for entry in map(str.strip, typed))
    return list(dict.fromkeys(text + "*" * is_stem for text, is_stem in entries if text))


def _cues(typed: Iterable[str]) -> list[str]:
    cues = [[normalise(piece) for piece in re.split(r"\.{2,}|…", cue)] for cue in typed if cue.strip()]
    for pieces in cues:
        if len(pieces) > 2 or not all(pieces) or "*" in "".join(pieces):
            raise TamizError(f"the negation cue {GAP.join(pieces)!r} must be whole words, with at most one ... between")
    return list(dict.fromkeys(map(GAP.join, cues)))


def _sides(dataset: Dataset) -> dict[str, Array]:
    """The groups of rows that each get a list of their telling words."""
    if dataset.task == "regression":
        high = dataset.targets > np.median(dataset.targets)
        return {"high": high, "low": ~high}
    return dict(zip(dataset.labels, indicators(dataset.targets, len(dataset.labels)).T, strict=True))


def _telling(inside: Array, texts: Array, share: float) -> Array:
    """The words that most exceed, in standard deviations, the share of their texts that chance would put inside."""
    evidence = (inside - texts * share) / np.sqrt(texts * share * (1 - share) + 1)
    evidence[inside < LEAST_TEXTS] = 0
    best = np.argsort(-evidence, kind="stable")[:TELLING_WORDS]
    return best[evidence[best] >= _LEAST_EVIDENCE]
