import numpy as np
import pytest

from models.batch import Batch
from models.engine import Engine
from models.ensemble import Ensemble
from models.parts.words import lay_out, spellings

torch = pytest.importorskip("torch")

from training.multilingual.plan import WordNetwork  # noqa: E402
from training.multilingual.words import Convolution, write_words  # noqa: E402

TEXTS = ["a", "one two three four", "donaudampfschifffahrtsgesellschaft!", "ένα δύο 🙂 " * 9, "three two one"]


def test_the_graph_gives_what_the_network_does_whatever_the_batch(tmp_path):
    torch.manual_seed(0)
    network = Convolution(WordNetwork(epochs=1, batch=1, rate=1, rows=500, width=8, channels=12)).eval()
    with torch.no_grad():
        network.table.weight[1:].normal_()
    ensemble = Ensemble(write_words(tmp_path, network), tmp_path, Engine())
    batch = Batch(TEXTS, TEXTS, [{}] * len(TEXTS))
    inputs = spellings(batch.words, 500), *lay_out(batch.words.order, batch.words.offsets)
    expected = network(*map(torch.from_numpy, inputs))[:, :4].softmax(1).detach().numpy()

    together = ensemble.output("words", batch)
    alone = np.vstack([ensemble.output("words", batch[np.array([row])]) for row in range(len(TEXTS))])
    assert np.ptp(expected, axis=0).max() > 0.05
    np.testing.assert_allclose(together[:, :4], expected, atol=0.01)
    np.testing.assert_allclose(alone, together, atol=1e-5)
