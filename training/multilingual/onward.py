"""Going on training the compact encoder of a bundle, from the int8 weights that the bundle holds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from models.batch import Array
from models.encoder.graph import read_weights, write_int8_graph
from models.encoder.network import Network
from models.encoder.shape import Shape
from models.manifest import PartSpec
from training.multilingual.plan import Descent
from training.multilingual.tuning import Tokens, imitation_loss, tune

_GENTLY = Descent(epochs=2, batch=16, rate=3e-5)


def tune_encoder(
    folder: Path, part: PartSpec, texts: Sequence[str], targets: Array, seed: int, checkpoint: Path | None = None
) -> None:
    """Rewrites the encoder's files in `folder`, a copy of its bundle. `texts` are normalised; `targets` are soft."""
    path, shape = folder / part.options["file"], Shape(**part.options["shape"])
    network = Network.of(shape, read_weights(path))
    network.tokens.requires_grad_(False)
    tokens = Tokens.of(Tokenizer.from_file(str(folder / part.options["tokenizer"])), texts)
    tune(network, tokens, np.ones(len(texts)), imitation_loss(targets), _GENTLY, seed, checkpoint)
    write_int8_graph(path, shape, network.weights())
