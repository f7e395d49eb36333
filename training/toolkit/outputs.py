"""A fitted part: its values on the rows at hand, and the parts of a bundle that give them for any text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from scipy.sparse import csr_array, vstack

from models.batch import Array, Batch, Sparse
from models.engine import Engine
from models.ensemble import Ensemble
from models.manifest import PartSpec
from models.onnx_builder import GraphBuilder

Matrix = Any
"""A NumPy array or SciPy's compressed sparse rows."""


@dataclass(frozen=True)
class Output:
    parts: dict[str, PartSpec]
    """Each comes after its inputs, and the last gives `values`."""
    values: Matrix

    @classmethod
    def of(cls, name: str, kind: str, options: dict[str, Any], inputs: Sequence["Output"], values: Matrix) -> "Output":
        spec = PartSpec(kind=kind, inputs=tuple(source.name for source in inputs), options=options)
        return cls(parts_of(inputs) | {name: spec}, values)

    @property
    def name(self) -> str:
        return next(reversed(self.parts))

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def costly(self) -> bool:
        """Whether a transformer must run for it."""
        return any(part.kind == "encoder" and not part.options.get("static") for part in self.parts.values())


def parts_of(outputs: Sequence[Output]) -> dict[str, PartSpec]:
    return {name: part for output in outputs for name, part in output.parts.items()}


def served(folder: Path, name: str, kind: str, options: dict[str, Any], batch: Batch) -> Output:
    """A part with no inputs, run by the very code that will serve it."""
    parts = {name: PartSpec(kind=kind, options=options)}
    ensemble = Ensemble(parts, folder, Engine())
    blocks = [
        csr_array((block.values, block.indices, block.offsets.astype(np.int32)), (len(block), block.width))
        if isinstance(block := ensemble.output(name, piece), Sparse)
        else block
        for piece in pieces(batch)
    ]
    return Output(parts, np.vstack(blocks) if isinstance(blocks[0], np.ndarray) else vstack(blocks, "csr"))


def pieces(batch: Batch, size: int = 2000) -> Iterator[Batch]:
    return (batch[rows] for rows in np.array_split(np.arange(len(batch)), len(batch) // size + 1))


def dense_inputs(graph: GraphBuilder, inputs: Sequence[Output]) -> list[str]:
    return [graph.input(f"input{at}", np.float32, "texts", source.width) for at, source in enumerate(inputs)]


def saved(folder: Path, name: str, model: onnx.ModelProto, inputs: Sequence[Output], values: Array) -> Output:
    onnx.save(model, folder / f"{name}.onnx")
    return Output.of(name, "graph", {"file": f"{name}.onnx"}, inputs, values)


def computed(
    folder: Path, name: str, inputs: Sequence[Output], formula: Callable[[GraphBuilder, list[str]], str]
) -> Output:
    """A part that is only a formula over dense inputs. Its values come from running its graph."""
    graph = GraphBuilder()
    model = graph.model(formula(graph, dense_inputs(graph, inputs)))
    values = Engine().graph(model.SerializeToString())(*(source.values for source in inputs))
    return saved(folder, name, model, inputs, values)
