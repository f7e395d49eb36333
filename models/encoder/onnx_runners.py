"""One padded batch through ONNX Runtime."""

from dataclasses import dataclass

from models.batch import Array
from models.encoder.batching import BatchTooLargeError
from models.engine import Graph

_OUT_OF_MEMORY = ("failed to allocate memory", "out of memory", "alloc_failed", "smaller than requested bytes")


@dataclass
class CpuRunner:
    graph: Graph
    budget: int = 512
    """Small enough for a batch's activations to stay in the cache."""
    bounded: bool = False

    def __call__(self, ids: Array, mask: Array) -> Array:
        return self.graph(ids, mask)


@dataclass
class CudaRunner:
    graph: Graph
    budget: int = 32768
    bounded: bool = True

    def __call__(self, ids: Array, mask: Array) -> Array:
        session = self.graph.session
        binding = session.io_binding()
        try:
            for name, array in self.graph.feed(ids, mask).items():
                binding.bind_cpu_input(name, array)
            binding.bind_output(self.graph.output)
            session.run_with_iobinding(binding)
        except Exception as error:
            # ONNX Runtime has no error type of its own for this.
            if any(words in str(error).lower() for words in _OUT_OF_MEMORY):
                raise BatchTooLargeError from error
            raise
        output: Array = binding.copy_outputs_to_cpu()[0]
        return output
