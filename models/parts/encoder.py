"""A transformer over each text's tokens.

Options: `tokenizer`, and `file`, a graph from `ids` and `mask` to one row for each text. `shape` marks a graph written
by `models.encoder.graph`, whose weights can also run in half precision or in PyTorch.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from models.batch import Array, Batch
from models.encoder.batching import Runner, run_in_batches
from models.encoder.onnx_runners import CpuRunner, CudaRunner
from models.encoder.shape import Shape
from models.engine import Engine
from models.errors import DeviceError
from models.parts import Part


def load(options: Mapping[str, Any], folder: Path, engine: Engine) -> Part:
    tokenizer = Tokenizer.from_file(str(folder / options["tokenizer"]))
    tokenizer.no_padding()
    runner = _runner(folder / options["file"], Shape(**options["shape"]) if "shape" in options else None, engine)

    def run(batch: Batch) -> Array:
        return run_in_batches(runner, [encoding.ids for encoding in tokenizer.encode_batch_fast(list(batch.texts))])

    return run


def _runner(path: Path, shape: Shape | None, engine: Engine) -> Runner:
    if engine.runtime == "onnx" and engine.device == "cpu":
        return CpuRunner(engine.graph(path, heavy=True))
    if shape is None:
        if engine.runtime == "torch":
            raise DeviceError("this bundle's encoder runs only with --runtime onnx")
        return CudaRunner(engine.graph(path, heavy=True))
    from models.encoder.graph import half_precision_graph, read_weights

    if engine.runtime == "onnx":
        half = half_precision_graph(shape, read_weights(path))
        return CudaRunner(engine.graph(half.SerializeToString(), heavy=True))
    from models.encoder.torch_runner import TorchRunner

    return TorchRunner(shape, read_weights(path), engine)
