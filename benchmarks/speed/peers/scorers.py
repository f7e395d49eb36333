"""The peers' models, each as a function from texts to probabilities."""

import json
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array
from models.encoder.batching import pad

Scorer = Callable[[Sequence[str]], Array]

LABELS = ("NO", "NOM", "OFP", "OFG")
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
XLMR = "FacebookAI/xlm-roberta-base"
MAX_TOKENS = 512
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tamiz" / "peers"
MINILM_TOKENIZER = CACHE / "minilm-tokenizer.json"


def tuned(name: str) -> dict[str, Any]:
    """The fastest settings that were found for a peer, under `best`, and all that were `tried`."""
    found: dict[str, Any] = json.loads((CACHE / f"{name}.json").read_text())
    return found


def sorted_batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Rows from the longest down, as many at a time as fit in `tokens` once padded, with at most a tenth padding."""
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    while order:
        longest = lengths[order[0]]
        rows = [row for row in order[: max(1, tokens // longest)] if lengths[row] >= 0.9 * longest]
        yield rows
        del order[: len(rows)]


def _batched(tokenizer: Any, forward: Callable[[Array, Array], Array], tokens: int) -> Scorer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def score(texts: Sequence[str]) -> Array:
        sequences = [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]
        probabilities = np.empty((len(texts), len(LABELS)))
        for rows in sorted_batches([len(ids) for ids in sequences], tokens):
            batch = [sequences[row] for row in rows]
            probabilities[rows] = forward(*pad(batch, len(batch), len(batch[0])))
        return probabilities

    return score


def minilm(graph: str, fuse_skip_norm: bool, tokens: int) -> Scorer:
    import onnxruntime
    from tokenizers import Tokenizer

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    unfused = [] if fuse_skip_norm else ["SkipLayerNormFusion", "BiasSkipLayerNormFusion"]
    session = onnxruntime.InferenceSession(
        CACHE / f"minilm-{graph}.onnx", settings, ["CPUExecutionProvider"], disabled_optimizers=unfused
    )

    def forward(ids: Array, mask: Array) -> Array:
        return np.asarray(session.run(None, {"ids": ids.astype(np.int64), "mask": mask.astype(np.int64)})[0])

    return _batched(Tokenizer.from_file(str(MINILM_TOKENIZER)), forward, tokens)


def xlmr(tokens: int) -> Scorer:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    model = AutoModelForSequenceClassification.from_pretrained(XLMR, num_labels=len(LABELS)).eval()

    def forward(ids: Array, mask: Array) -> Array:
        with torch.inference_mode():
            output = model(input_ids=torch.from_numpy(ids).long(), attention_mask=torch.from_numpy(mask).long())
        return np.asarray(output.logits.softmax(1))

    return _batched(AutoTokenizer.from_pretrained(XLMR).backend_tokenizer, forward, tokens)


def tfidf() -> Scorer:
    score: Scorer = pickle.loads((CACHE / "tfidf.pickle").read_bytes()).predict_proba
    return score


BUILDERS: dict[str, Callable[..., Scorer]] = {"minilm": minilm, "xlmr": xlmr, "tfidf": tfidf}


def at_its_best(name: str) -> Scorer:
    return BUILDERS[name](**tuned(name)["best"])
