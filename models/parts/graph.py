"""An ONNX graph over the outputs of other parts. Option: `file`.

The inputs are fed in order. A sparse one takes three of the graph's inputs: values, indices and offsets.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from models.batch import Array, Batch, Features, Sparse
from models.engine import Engine
from models.parts import Part


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    graph = engine.graph(folder / options["file"])

    def run(batch: Batch, *inputs: Features) -> Array:
        arrays = [(x.values, x.indices, x.offsets) if isinstance(x, Sparse) else (x,) for x in inputs]
        return graph(*(array for group in arrays for array in group))

    return run
