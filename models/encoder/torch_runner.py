"""One padded batch through PyTorch. On a GPU each shape is captured once as a CUDA graph, then replayed."""

from collections.abc import Mapping
from threading import Lock

import torch
from torch import Tensor

from models.batch import Array
from models.encoder.batching import BatchTooLargeError
from models.encoder.network import Network
from models.encoder.shape import Shape
from models.engine import Engine


class TorchRunner:
    def __init__(self, shape: Shape, weights: Mapping[str, Array], engine: Engine) -> None:
        torch.set_num_threads(engine.threads)
        self.bounded = self._on_gpu = engine.device == "cuda"
        self.budget = 32768 if self._on_gpu else 2048
        self._network = Network.of(shape, weights)
        self._captured: dict[tuple[int, ...], tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor]] = {}
        self._lock = Lock()
        if self._on_gpu:
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
            self._network.half().cuda().head.float()
            self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, ids: Array, mask: Array) -> Array:
        with torch.inference_mode(), self._lock:
            inputs = torch.from_numpy(ids), torch.from_numpy(mask)
            try:
                return (self._replay(*inputs).cpu() if self._on_gpu else self._forward(*inputs)).numpy()
            except torch.OutOfMemoryError as error:
                raise BatchTooLargeError from error

    def _forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return torch.softmax(self._network(ids, mask), -1)

    def _replay(self, ids: Tensor, mask: Tensor) -> Tensor:
        if ids.shape not in self._captured:
            held = ids.cuda(), mask.cuda()
            self._forward(*held)  # kernels are chosen and loaded on first use, which a capture does not allow
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
                self._captured[ids.shape] = graph, *held, self._forward(*held)
        graph, held_ids, held_mask, output = self._captured[ids.shape]
        held_ids.copy_(ids)
        held_mask.copy_(mask)
        graph.replay()
        return output
