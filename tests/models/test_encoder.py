import numpy as np
import onnxruntime
import pytest

from models.encoder.batching import LENGTHS, BatchTooLargeError, run_in_batches
from models.encoder.graph import half_precision_graph, read_weights, write_int8_graph
from models.encoder.onnx_runners import CpuRunner, CudaRunner
from models.encoder.shape import Shape
from models.engine import CUDA, Engine, check_placement
from models.errors import DeviceError
from tests.fixtures.bundles import random_weights

SHAPE = Shape(vocabulary=300, positions=512, width=64, heads=4, inner=128, layers=3, outputs=4)
RANDOM = np.random.default_rng(0)
SEQUENCES = [RANDOM.integers(0, 300, length).tolist() for length in [3, 9, 9, 9, 16, 17, 17, 40, 130, 5, 9]]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoder") / "encoder.onnx"
    write_int8_graph(path, SHAPE, random_weights(SHAPE))
    return path


def int8(path):
    return CpuRunner(Engine().graph(path, heavy=True))


def fp16(path):
    """The GPU's graph and runner, on the CPU's kernels."""
    return CudaRunner(Engine().graph(half_precision_graph(SHAPE, read_weights(path)).SerializeToString()))


def pytorch(path):
    pytest.importorskip("torch")
    from models.encoder.torch_runner import TorchRunner

    return TorchRunner(SHAPE, read_weights(path), Engine(runtime="torch"))


@pytest.mark.parametrize("precision", [int8, fp16, pytorch])
def test_a_score_does_not_depend_on_its_batch(stored, precision):
    runner = precision(stored)
    alone = np.vstack([run_in_batches(runner, [sequence]) for sequence in SEQUENCES])
    np.testing.assert_allclose(run_in_batches(runner, SEQUENCES), alone, atol=0.001)
    assert np.ptp(alone, axis=0).max() > 0.1


@pytest.mark.parametrize("precision", [fp16, pytorch])
def test_every_precision_agrees_with_int8(stored, precision):
    expected = run_in_batches(int8(stored), SEQUENCES)
    np.testing.assert_allclose(run_in_batches(precision(stored), SEQUENCES), expected, atol=0.03)


def test_the_weights_can_be_read_back_from_the_graph(stored):
    weights, read = random_weights(SHAPE), read_weights(stored)
    assert read.keys() == weights.keys()
    assert all(np.abs(read[name] - array).max() <= np.abs(array).max() / 127 for name, array in weights.items())


class SmallCard:
    """Runs out of memory above 64 tokens, and answers with each text's own length."""

    budget, bounded = 4096, True

    def __init__(self):
        self.shapes = set()

    def __call__(self, ids, mask):
        if ids.size > 64:
            raise BatchTooLargeError
        self.shapes.add(ids.shape)
        return mask.sum(1, keepdims=True)


def test_batches_shrink_after_running_out_of_memory_and_keep_to_a_few_shapes():
    card, lengths = SmallCard(), RANDOM.integers(1, 64, 100)
    assert (run_in_batches(card, [[7] * length for length in lengths])[:, 0] == lengths).all()
    assert {length for _, length in card.shapes} <= set(LENGTHS)


def test_a_text_that_cannot_fit_alone_is_an_error():
    with pytest.raises(MemoryError):
        run_in_batches(SmallCard(), [[7] * 100])


def test_an_encoder_left_on_the_cpu_is_noticed(stored):
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = onnxruntime.InferenceSession(stored, settings, ["CPUExecutionProvider"])
    check_placement(session, "CPUExecutionProvider")
    with pytest.raises(DeviceError, match="MultiHeadAttention"):
        check_placement(session, CUDA)
