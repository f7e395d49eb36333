"""Named features of style and wording, in a dense row. Option: `file`, JSON with the `lists` and the `dictionary`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from models.batch import Array, Batch
from models.engine import Engine
from models.linguistic.marks import mark_features
from models.linguistic.wording import Wording


class Linguistic:
    def __init__(self, lists: Mapping[str, Sequence[str]], dictionary: Iterable[str] = ()) -> None:
        self._wording = Wording(lists, dictionary)
        self.names = tuple(sorted(self._columns(Batch([""], [""], [{}]))))

    def __call__(self, batch: Batch) -> Array:
        columns = self._columns(batch)
        return np.array([columns[name] for name in self.names], np.float32).T.copy()

    def _columns(self, batch: Batch) -> dict[str, Array]:
        return mark_features(batch.raw) | self._wording(batch)


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Linguistic:
    return Linguistic(**orjson.loads((folder / options["file"]).read_bytes()))
