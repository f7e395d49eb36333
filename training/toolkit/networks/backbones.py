"""What a network reads with: a tokenizer and a body, from a Hugging Face encoder or from static word vectors."""

import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor

from models.batch import Array
from models.encoder.batching import pad
from schemas.errors import TamizError
from training.descent import device
from training.toolkit.networks.export import reader_graph, round_weights
from training.toolkit.networks.modules import Body, Lookup, Reader, Transformer
from training.toolkit.outputs import Output

MOST_TOKENS = 512
_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 16384}


@dataclass(frozen=True)
class Backbone:
    tokenizer_file: Path
    body: Callable[[], Body]
    """Gives fresh weights each time."""
    texts: Sequence[str]
    static: bool = False

    @classmethod
    def pretrained(cls, name: str, depth: int | None, folder: Path, texts: Sequence[str]) -> "Backbone":
        """`depth` keeps only so many of the encoder's first layers."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config, wrapped = _fetch(transformers.AutoConfig, name), _fetch(transformers.AutoTokenizer, name)
        if depth and depth < config.num_hidden_layers:
            config.num_hidden_layers = depth
        tokenizer = wrapped.backend_tokenizer
        tokenizer.no_padding()
        # RoBERTa and its kin keep two positions for padding.
        tokenizer.enable_truncation(min(MOST_TOKENS, getattr(config, "max_position_embeddings", 1 << 20) - 2))
        path = folder / f"tokenizer-{zlib.crc32(tokenizer.to_str().encode()):08x}.json"
        tokenizer.save(str(path), pretty=False)

        def body() -> Body:
            model = _fetch(transformers.AutoModel, name, config=config, dtype=torch.float32)
            return Transformer(model.get_encoder() if config.is_encoder_decoder else model)

        return cls(path, body, texts)

    @classmethod
    def of_vectors(cls, table: Output, folder: Path, texts: Sequence[str]) -> "Backbone":
        file = table.parts[table.name].options["tokenizer"]
        return cls(folder / file, lambda: Lookup(torch.tensor(table.values)), texts, static=True)

    @cached_property
    def ids(self) -> list[list[int]]:
        tokenizer = Tokenizer.from_file(str(self.tokenizer_file))
        return [encoding.ids or [0] for encoding in tokenizer.encode_batch_fast(list(self.texts))]

    def read(self, reader: Reader, rows: Array) -> Array:
        """The reader's vector for each of these rows."""
        where, vectors = next(reader.parameters()).device, np.empty((len(rows), reader.width), np.float32)
        waiting = np.argsort([-len(self.ids[row]) for row in rows], kind="stable")
        with torch.no_grad():
            while len(waiting):
                size = max(1, _TOKENS_AT_ONCE[where.type] // len(self.ids[rows[waiting[0]]]))
                chosen, waiting = waiting[:size], waiting[size:]
                vectors[chosen] = reader(*padded([self.ids[row] for row in rows[chosen]], where)).cpu().numpy()
        return vectors

    def frozen(self) -> Reader:
        """The mean of the token vectors, untrained."""
        reader = Reader(self.body()).eval()
        round_weights(reader.body)
        return reader.to("cpu" if self.static else prepared_device())

    def embeddings(self, name: str) -> Output:
        reader = self.frozen()
        return self.export(reader, name, self.read(reader, np.arange(len(self.texts))))

    def export(self, reader: Reader, name: str, values: Array) -> Output:
        onnx.save(reader_graph(reader), self.tokenizer_file.with_name(f"{name}.onnx"))
        options = {"file": f"{name}.onnx", "tokenizer": self.tokenizer_file.name, "static": self.static}
        return Output.of(name, "encoder", options, [], values)


def padded(sequences: Sequence[Sequence[int]], where: torch.device) -> tuple[Tensor, Tensor]:
    ids, mask = pad(sequences, len(sequences), max(map(len, sequences)))
    return torch.from_numpy(ids).to(where), torch.from_numpy(mask).to(where, torch.int64)


def prepared_device() -> torch.device:
    """The GPU if there is one, set to give the same result for the same seed."""
    if (where := device()).type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        torch.set_float32_matmul_precision("high")
    return where


def _fetch(loader: Any, name: str, **settings: Any) -> Any:
    try:
        return loader.from_pretrained(name, **settings)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise TamizError(f"cannot load the encoder {name}, from a folder or the model hub: {reason}") from error
