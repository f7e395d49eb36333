"""Choosing the device, and opening ONNX graphs on it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np

from models.batch import Array
from models.errors import DeviceError
from models.options import ModelOptions

CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
}


class Graph:
    """A session that takes its inputs in order and gives its first output. Inputs that it lacks are ignored."""

    def __init__(self, session: Any) -> None:
        self.session = session
        self._inputs = [(spec.name, _TYPES[spec.type]) for spec in session.get_inputs()]
        self.output = session.get_outputs()[0].name

    def feed(self, *arrays: Array) -> dict[str, Array]:
        return {name: np.asarray(array, kind) for (name, kind), array in zip(self._inputs, arrays, strict=False)}

    def __call__(self, *arrays: Array) -> Array:
        output: Array = self.session.run([self.output], self.feed(*arrays))[0]
        return output


@dataclass(frozen=True)
class Engine:
    device: Literal["cpu", "cuda"] = "cpu"
    runtime: Literal["onnx", "torch"] = "onnx"
    threads: int = 1
    reason: str = ""
    """Why `auto` chose the CPU."""

    @classmethod
    def choose(cls, options: ModelOptions) -> "Engine":
        threads = options.threads or min(4, _cores())
        if options.device == "cpu":
            return cls("cpu", options.runtime, threads)
        obstacle = _torch_obstacle() if options.runtime == "torch" else _onnx_obstacle()
        if obstacle and options.device == "cuda":
            raise DeviceError(f"cannot use the GPU: {obstacle}")
        return cls("cpu" if obstacle else "cuda", options.runtime, threads, obstacle)

    def __str__(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"{self.device} ({self.runtime}, {threads}{self.reason and '; no GPU: ' + self.reason})"

    def graph(self, model: Path | bytes, heavy: bool = False) -> Graph:
        """Only a `heavy` graph gains from threads. With the torch runtime, ONNX graphs stay on the CPU."""
        onnxruntime = _onnxruntime()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = self.threads if heavy else 1
        settings.log_severity_level = 4
        # Shapes differ from batch to batch, and a plan kept for each would grow without bound.
        settings.enable_mem_pattern = False
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        if self.device == "cpu" or self.runtime == "torch":
            # On a CPU the fused kernel takes several times as long as the addition and the normalisation apart.
            unfused = ["SkipLayerNormFusion", "BiasSkipLayerNormFusion"]
            return Graph(onnxruntime.InferenceSession(model, settings, [_CPU], disabled_optimizers=unfused))
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        providers = [(CUDA, {"arena_extend_strategy": "kSameAsRequested", "use_tf32": "0"}), _CPU]
        session = onnxruntime.InferenceSession(model, settings, providers, enable_fallback=False)
        if heavy:
            check_placement(session, CUDA)
        return Graph(session)


def check_placement(session: Any, provider: str) -> None:
    """ONNX Runtime only warns when it puts work on the CPU instead, so see where each product really went."""
    astray = {
        node.op_type
        for piece in session.get_provider_graph_assignment_info()
        if piece.ep_name != provider
        for node in piece.get_nodes()
        if any(word in node.op_type for word in ("MatMul", "Gemm", "Attention", "LSTM", "GRU"))
    }
    if astray:
        raise DeviceError(f"ONNX Runtime did not place the encoder's {', '.join(sorted(astray))} on the GPU")


def _onnx_obstacle() -> str:
    onnxruntime = _onnxruntime()
    if CUDA not in onnxruntime.get_available_providers():
        return 'this ONNX Runtime has no CUDA provider; the "gpu" extra has one'
    from models.onnx_builder import GraphBuilder

    onnxruntime.preload_dlls()
    probe = GraphBuilder()
    square = probe.input("square", np.float32, 1, 1)
    try:
        graph = Engine("cuda").graph(probe.model(probe.MatMul(square, square)).SerializeToString(), heavy=True)
        graph(np.ones((1, 1)))
    except Exception as error:
        return "CUDA did not start: " + str(error).strip().partition("\n")[0]
    return ""


def _torch_obstacle() -> str:
    torch = _needed("torch", "--runtime torch needs PyTorch, which is not installed")
    return "" if torch.cuda.is_available() else "PyTorch finds no CUDA device"


def _onnxruntime() -> ModuleType:
    return _needed("onnxruntime", 'ONNX Runtime is not installed; install Tamiz with the "cpu" or the "gpu" extra')


def _needed(module: str, otherwise: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise DeviceError(otherwise) from error


def _cores() -> int:
    """The cores that this process may use: a container's quota is less than the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, int(quota) // int(period))
    return max(1, cores)
