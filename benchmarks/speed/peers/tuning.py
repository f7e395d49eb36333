"""Build the peers into the cache, and find each one's fastest settings on training texts."""

import json
import logging
import math
import os
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.speed.peers.scorers import BUILDERS, CACHE, MINILM_TOKENIZER, tuned
from benchmarks.speed.samples import Texts, like
from training.corpora import load

log = logging.getLogger(__name__)

Trial = dict[str, Any]
GRAPHS = (("plain", True), ("plain", False), ("fused", True), ("fused-attention", False))


def prepare(name: str, data: Path, scale: float) -> dict[str, Any]:
    """Does nothing for a peer that is in the cache, unless only a smaller rehearsal tuned it."""
    if not (record := CACHE / f"{name}.json").exists() or tuned(name)["scale"] < scale:
        log.info("Preparing the peer %s in %s", name, CACHE)
        CACHE.mkdir(parents=True, exist_ok=True)
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        tried = _PREPARERS[name](data, scale)
        record.write_text(
            json.dumps({"best": _best(tried) if tried else {}, "tried": tried, "scale": scale if tried else 1})
        )
    return tuned(name)


def _best(tried: list[Trial]) -> dict[str, Any]:
    return dict(max(tried, key=lambda trial: trial["posts_per_cpu_second"])["settings"])


def _try(name: str, texts: list[str], **settings: object) -> Trial:
    score = BUILDERS[name](**settings)
    score(texts[:3])
    started = time.process_time()
    score(texts)
    return {"settings": settings, "posts_per_cpu_second": round(len(texts) / (time.process_time() - started), 1)}


def _minilm(data: Path, scale: float) -> list[Trial]:
    if not MINILM_TOKENIZER.exists():
        from benchmarks.speed.peers.export import export_minilm

        export_minilm()
    texts = like(Texts(data, "train").spanish, math.ceil(300 * scale))
    tried = [_try("minilm", texts, graph=graph, fuse_skip_norm=fuse, tokens=512) for graph, fuse in GRAPHS]
    best = _best(tried)
    return tried + [_try("minilm", texts, **best | {"tokens": tokens}) for tokens in (1, 128, 256, 1024, 4096)]


def _xlmr(data: Path, scale: float) -> list[Trial]:
    texts = like(Texts(data, "train").spanish, math.ceil(48 * scale))
    return [_try("xlmr", texts, tokens=tokens) for tokens in (1, 256, 1024)]


def _tfidf(data: Path, _: float) -> list[Trial]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    from benchmarks.tfidf_baseline import word_and_character_tfidf

    train = load("offendes", data, "train")
    model = make_pipeline(word_and_character_tfidf(), LogisticRegression(C=4, max_iter=300))
    (CACHE / "tfidf.pickle").write_bytes(pickle.dumps(model.fit(train.texts, train.targets)))
    return []


_PREPARERS: dict[str, Callable[[Path, float], list[Trial]]] = {"minilm": _minilm, "xlmr": _xlmr, "tfidf": _tfidf}
