"""The parts of a bundle, loaded once and each run at most once for a batch."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path

from models.batch import Array, Batch, Features
from models.engine import Engine
from models.manifest import PartSpec
from models.parts import Part


class Ensemble:
    def __init__(self, specs: Mapping[str, PartSpec], folder: Path, engine: Engine) -> None:
        self._specs, self._folder, self._engine = specs, folder, engine
        self._loaded: dict[str, Part] = {}

    def load(self, names: Iterable[str]) -> None:
        """Load these parts and all that they need. Any other is loaded when first used."""
        for name in names:
            if name not in self._loaded:
                spec = self._specs[name]
                self.load(spec.inputs)
                kind = import_module(f"models.parts.{spec.kind}")
                self._loaded[name] = kind.load(spec.options, self._folder, self._engine)

    def output(self, name: str, batch: Batch, known: dict[str, Features] | None = None) -> Features:
        """One part's output. `known` holds the outputs so far for this batch, and gains the new ones."""
        known = {} if known is None else known
        if name not in known:
            self.load([name])
            inputs = [self.output(source, batch, known) for source in self._specs[name].inputs]
            known[name] = self._loaded[name](batch, *inputs)
        return known[name]

    def output_for(self, rows: Array, name: str, batch: Batch, known: dict[str, Features]) -> Features:
        """One part's output for some rows of a batch, reusing what is known of them."""
        if len(rows) == len(batch):
            return self.output(name, batch, known)
        return self.output(name, batch[rows], {source: known[source][rows] for source in self._reused(name, known)})

    def _reused(self, name: str, known: Mapping[str, Features]) -> set[str]:
        if name in known:
            return {name}
        return {found for source in self._specs[name].inputs for found in self._reused(source, known)}
