"""Reading the corpora's files exactly as they were published. Users' own tables go through `schemas.tables`."""

import csv
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from schemas.errors import TamizError
from training.dataset import FOUR_LABELS, Context, Dataset

Split = Literal["train", "dev", "test"]

_LINE_BREAK = re.compile(r" ?(?:<LF>|\|LBR\||\\n) ?")
# Some tweets were escaped twice. Without the semicolon, `html.unescape` would also rewrite "salt&notes".
_ENTITY = re.compile(r"&(?:amp;)*(#?\w+;)")


class CorpusError(TamizError):
    """A corpus is missing, or is not laid out as published."""


class NoGoldError(CorpusError):
    """The test texts are there, but the organisers have kept their labels."""


def plain_text(text: str) -> str:
    """The text as its author saw it, without the corpus's line-break marks and HTML entities."""
    unescaped = _ENTITY.sub(lambda entity: html.unescape("&" + entity[1]), text)
    return _LINE_BREAK.sub("\n", unescaped.replace("&amp;", "&")).strip()


def read_rows(path: Path, delimiter: str = "\t", *, quoted: bool) -> list[list[str]]:
    """Rows that hold anything. Taking an unquoted file for a quoted one merges rows in silence, so callers must say."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
        return [row for row in rows if any(row)]


def read_records(path: Path, delimiter: str = "\t", *, quoted: bool = True) -> list[dict[str, str]]:
    header, *rows = read_rows(path, delimiter, quoted=quoted)
    return [dict(zip(header, row, strict=True)) for row in rows]


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")


def read_gold(path: Path) -> dict[str, str]:
    """An `id,label` file."""
    return {row[0]: row[1] for row in read_rows(path, ",", quoted=True)}


def allowed_labels(gold: Iterable[str], meanings: Mapping[str, Sequence[str]]) -> NDArray[np.bool_]:
    """For each gold label, which of the four labels it may mean."""
    masks = {name: [label in meaning for label in FOUR_LABELS] for name, meaning in meanings.items()}
    return np.array([masks[name] for name in gold], dtype=bool).reshape(-1, len(FOUR_LABELS))


def classes(
    texts: Sequence[str],
    gold: Sequence[str],
    labels: tuple[str, ...],
    language: str,
    *,
    offensive: tuple[str, ...] = (),
    allowed: NDArray[np.bool_] | None = None,
    contexts: Sequence[Context] | None = None,
    annotations: Mapping[str, Sequence[object]] | None = None,
) -> Dataset:
    """A dataset in which each text has one of `labels`."""
    index = {label: position for position, label in enumerate(labels)}
    return Dataset(
        texts=[plain_text(text) for text in texts],
        targets=np.array([index[label] for label in gold], dtype=np.int64),
        labels=labels,
        task="binary" if len(labels) == 2 else "multiclass",
        languages=[language] * len(texts),
        contexts=[{} for _ in texts] if contexts is None else list(contexts),
        offensive=offensive,
        allowed=allowed,
        annotations={name: np.array(column) for name, column in (annotations or {}).items()},
    )
