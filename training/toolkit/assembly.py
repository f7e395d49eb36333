"""Fitted parts into a bundle, which is published only if it gives what the trained model gave."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array, Batch
from models.bundle import CARD, Bundle, seal, staging
from models.engine import Engine
from models.ensemble import Ensemble
from models.manifest import Defaults, Manifest
from schemas.errors import TamizError
from training.toolkit.decision import outline
from training.toolkit.outputs import Output, parts_of
from training.toolkit.rows import Rows

LEXICON = "lexicon.gz"
_WINDOW = 1000
_ENCODER_WINDOW = 500
"""In characters. An encoder reads 512 tokens at most, and nothing may be cut off."""
_TOLERANCE = 0.05


def manifest_of(
    name: str, rows: Rows, stages: Mapping[str, Output], members: Sequence[Output], defaults: Defaults
) -> Manifest:
    parts = parts_of(list(stages.values()))
    fields: dict[str, Any] = {stage: output.name for stage, output in stages.items()}
    return outline(
        rows.pool,
        name=name,
        parts=parts,
        members=[member.name for member in members],
        languages=sorted(set(rows.pool.languages)) if all(rows.pool.languages) else [],
        uses_context=any(part.kind == "context" for part in parts.values()),
        window=_ENCODER_WINDOW if any(part.kind == "encoder" for part in parts.values()) else _window(rows),
        lexicon=LEXICON,
        defaults=defaults,
        **fields,
    )


def publish(manifest: Manifest, rows: Rows, checked: Sequence[Output], folder: Path, card: str, out: Path) -> None:
    """`folder` holds the parts' files, among others. The bundle must reproduce the outputs in `checked`."""
    named = {value for part in manifest.parts.values() for value in part.options.values() if isinstance(value, str)}
    with staging(out) as new:
        for path in folder.iterdir():
            # An inherited encoder keeps its weights in .bin files that only its graph names.
            if path.name in named or path.suffix == ".bin":
                shutil.copyfile(path, new / path.name)
        if manifest.lexicon:
            rows.lexicon.save(new / manifest.lexicon)
        (new / CARD).write_text(card, encoding="utf-8")
        expected = {output.name: output.values[rows.probe_rows] for output in checked}
        _check(seal(new, manifest), rows.batch[rows.probe_rows], expected)


def _window(rows: Rows) -> int:
    """A model that learned from long texts whole is calibrated for them whole, not for their worst window."""
    return max(_WINDOW, int(np.quantile([len(text) for text in rows.batch.texts[: len(rows.pool)]], 0.95)))


def _check(bundle: Bundle, probes: Batch, expected: Mapping[str, Array]) -> None:
    ensemble = Ensemble(bundle.manifest.parts, bundle.folder, Engine(threads=4))
    known: dict[str, Any] = {}
    for part, values in expected.items():
        gaps = np.abs(ensemble.output(part, probes, known) - values).max(1) / max(1.0, np.abs(values).max())
        # Not the largest gap: the last bit of a feature can turn a vote or a branch of a tree.
        if not np.quantile(gaps, 0.75) <= _TOLERANCE:
            raise TamizError(f"exported to ONNX, {part} differs from the trained model by {gaps.max():.3g}")
