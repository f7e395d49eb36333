"""An existing bundle's parts, taken into a new run as outputs like any other."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch
from models.classifier import Classifier
from models.engine import Engine
from models.ensemble import Ensemble
from models.manifest import PartSpec
from models.options import ModelOptions
from training.dataset import Dataset
from training.progress import progress
from training.toolkit.outputs import Output, pieces


class Inheritance:
    def __init__(self, bundle: Path | None) -> None:
        self._classifier = Classifier(ModelOptions(model=bundle, profile="fast", device="cpu"))
        self.manifest, self.lexicon = self._classifier.manifest, self._classifier.lexicon
        self.stages = {stage: part for stage in ("fast", "full") if (part := getattr(self.manifest, stage))}

    def worst_windows(self, dataset: Dataset) -> Dataset:
        """Each long text cut down to the window that the bundle judges it by."""
        windows, texts = self._classifier.windows(dataset.texts, dataset.contexts), list(dataset.texts)
        if len(long := np.flatnonzero(windows.siblings > 1)):
            windows = replace(windows, batch=windows.batch[long], owners=windows.owners[long])
            outputs = self.part_output(self.manifest.fast, windows.batch)
            for worst in windows.worst(self._classifier.policy.severity(outputs)):
                texts[windows.owners[worst]] = windows.batch.raw[worst]
        return replace(dataset, texts=texts)

    def parts(self, prefix: str = "") -> dict[str, PartSpec]:
        """`prefix` goes before the name of each part and of each file that one names."""

        def renamed(value: Any) -> Any:
            return prefix + value if isinstance(value, str) and value in self.manifest.files else value

        return {
            prefix + name: PartSpec(
                kind=part.kind,
                inputs=tuple(prefix + source for source in part.inputs),
                options={key: renamed(value) for key, value in part.options.items()},
            )
            for name, part in self.manifest.parts.items()
        }

    def copy_files(self, folder: Path, prefix: str = "") -> None:
        for name in self.manifest.files:
            copy = name if name.endswith(".bin") else prefix + name
            shutil.copyfile(self._classifier.bundle.folder / name, folder / copy)

    def part_output(self, part: str, batch: Batch) -> Array:
        return _run(self._classifier.ensemble, part, batch)

    def output(self, stage: str, folder: Path, batch: Batch, prefix: str = "") -> Output:
        """One stage, run from the copies in `folder`."""
        parts, name = self.parts(prefix), prefix + self.stages[stage]
        needed = {name}
        for part in reversed(parts):
            needed.update(parts[part].inputs if part in needed else ())
        ensemble = Ensemble(parts, folder, Engine.choose(ModelOptions()))
        return Output({part: parts[part] for part in parts if part in needed}, _run(ensemble, name, batch))


def _run(ensemble: Ensemble, part: str, batch: Batch) -> Array:
    outputs = []
    with progress(f"scoring with {part}") as advance:
        for piece in pieces(batch, 250):
            outputs.append(np.asarray(ensemble.output(part, piece)))
            advance(sum(map(len, outputs)), len(batch))
    return np.vstack(outputs)
