"""A Hugging Face encoder as a `Network`, with its vocabulary trimmed to the languages at hand."""

import json
from collections import Counter
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from models.encoder.network import Network
from models.encoder.shape import Shape
from schemas.errors import TamizError

_SPECIAL = 4
"""`<s>`, `<pad>`, `</s>` and `<unk>` open the vocabulary, and keep their ids."""
_POSITIONS = 512
_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "merge": "attention.output.dense",
    "attended": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "reduce": "output.dense",
    "fed": "output.LayerNorm",
}


def full_tokenizer(encoder: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(AutoTokenizer.from_pretrained(encoder).backend_tokenizer.to_str())
    if type(tokenizer.model).__name__ != "Unigram":
        raise TamizError(f"this recipe needs encoders with XLM-R's vocabulary, which {encoder} does not have")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def trim(tokenizer: Tokenizer, texts: Sequence[str], size: int) -> Tokenizer:
    """For normalised texts. Keeps every single character, then the pieces most used, then those likeliest anywhere."""
    layout = json.loads(tokenizer.to_str())
    layout["normalizer"] = None
    layout["added_tokens"] = []  # so that a post which spells `</s>` out is read as those characters
    pieces = layout["model"]["vocab"]
    encodings = Tokenizer.from_str(json.dumps(layout)).encode_batch_fast(list(texts))
    uses = Counter(token for encoding in encodings for token in encoding.ids)

    def need(token: int) -> tuple[bool, int, float]:
        piece, likelihood = pieces[token]
        return len(piece) == 1, min(uses[token], 1000), likelihood

    lower_case = [token for token in range(_SPECIAL, len(pieces)) if pieces[token][0] == pieces[token][0].lower()]
    kept = sorted(sorted(lower_case, key=need, reverse=True)[: size - _SPECIAL])
    layout["model"]["vocab"] = [[piece, -1e3] for piece, _ in pieces[:_SPECIAL]] + [pieces[token] for token in kept]
    return Tokenizer.from_str(json.dumps(layout))


def load_network(encoder: str, tokenizer: Tokenizer, outputs: int, layers: Sequence[int] | None = None) -> Network:
    """The encoder's own weights for `tokenizer`'s pieces and for these layers, or all, under a new head."""
    model = AutoModel.from_pretrained(encoder, dtype=torch.float32)
    config, theirs = model.config, model.state_dict()
    layers = range(config.num_hidden_layers) if layers is None else layers
    their_ids, vocabulary = full_tokenizer(encoder).get_vocab(), tokenizer.get_vocab()
    rows = [their_ids.get(piece, _SPECIAL - 1) for piece in sorted(vocabulary, key=vocabulary.__getitem__)]
    first_position = config.pad_token_id + 1 if "roberta" in config.model_type else 0
    positions = theirs["embeddings.position_embeddings.weight"][first_position:][:_POSITIONS]
    weights = {
        "tokens.weight": theirs["embeddings.word_embeddings.weight"][rows],
        "positions.weight": positions + theirs["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        weights[f"embedded.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for depth, layer in enumerate(layers):
            for ours, name in _NAMES.items():
                weights[f"layers.{depth}.{ours}.{kind}"] = theirs[f"encoder.layer.{layer}.{name}.{kind}"]
    sizes = config.hidden_size, config.num_attention_heads, config.intermediate_size
    network = Network(Shape(len(rows), len(positions), *sizes, len(layers), outputs, config.layer_norm_eps))
    network.load_state_dict({**network.state_dict(), **weights})
    return network
