"""`thorough` on a GPU beside MiniLM-L12 in transformers (fp16, sorted batches), on the same card. Needs no Kafka.

Each side runs as `--replicas` processes that share the card and the host's cores, from raw text to probabilities.
"""

import argparse
import json
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array
from models.classifier import Classifier
from models.encoder import batching
from models.options import ModelOptions
from training.corpora import load

_CALL = 4096
_PEER_TOKENS = 32768


class Stopwatch:
    """Time spent handing batches to the device and waiting for them. The rest is the host's."""

    seconds = 0.0

    def timed(self, call: Callable[..., Array]) -> Callable[..., Array]:
        def run(*arguments: Any) -> Array:
            start = time.perf_counter()
            result = call(*arguments)
            self.seconds += time.perf_counter() - start
            return result

        return run


def tamiz(given: argparse.Namespace, watch: Stopwatch) -> Callable[[Sequence[str]], Array]:
    batching.run_padded = watch.timed(batching.run_padded)
    options = ModelOptions(model=given.model, profile="thorough", device=given.device, runtime=given.runtime, threads=1)
    classifier = Classifier(options)
    return lambda texts: classifier.classify(texts).scores


def peer(given: argparse.Namespace, watch: Stopwatch) -> Callable[[Sequence[str]], Array]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles for each new shape, which would slow the peer down
    tokenizer = AutoTokenizer.from_pretrained(given.peer).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    model = AutoModelForSequenceClassification.from_pretrained(given.peer, num_labels=4, dtype=torch.float16)
    model.to(given.device).eval()

    def forward(ordered: list[list[int]]) -> Array:
        outputs = []
        while ordered:
            length = len(ordered[0])
            # A batch also ends where its texts get much shorter, so that little of it is padding.
            batch = [ids for ids in ordered[: _PEER_TOKENS // length] if len(ids) > 0.6 * length]
            ordered = ordered[len(batch) :]
            ids, mask = (torch.from_numpy(x).to(given.device) for x in batching.pad(batch, len(batch), length))
            with torch.inference_mode():
                outputs.append(model(input_ids=ids, attention_mask=mask).logits.float().softmax(1))
        return torch.cat(outputs).cpu().numpy()

    def score(texts: Sequence[str]) -> Array:
        sequences = [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort([-len(ids) for ids in sequences])
        return watch.timed(forward)([sequences[row] for row in order])[np.argsort(order)]

    return score


def replica(side: str, given: argparse.Namespace, texts: list[str], start: Barrier, results: Any) -> None:
    watch = Stopwatch()
    score = {"tamiz": tamiz, "peer": peer}[side](given, watch)

    def one_pass() -> None:
        for at in range(0, len(texts), _CALL):
            score(texts[at : at + _CALL])

    one_pass()
    start.wait(300)
    watch.seconds, began = 0.0, time.time()
    for _ in range(given.passes):
        one_pass()
    ended, on_device = time.time(), watch.seconds
    start.wait(300)
    latencies = []
    for text in texts[:200] * 2:
        sent = time.perf_counter()
        score([text])
        latencies.append(time.perf_counter() - sent)
    results.put((began, ended, 1 - on_device / (ended - began), latencies[len(latencies) // 2 :]))


def measure(side: str, given: argparse.Namespace, texts: list[str], replicas: int) -> dict[str, Any]:
    os.environ["RAYON_NUM_THREADS"] = str(max(1, given.cores // replicas))
    spawn = multiprocessing.get_context("spawn")
    start, results = spawn.Barrier(replicas), spawn.Queue()
    for _ in range(replicas):
        spawn.Process(target=replica, args=(side, given, texts, start, results), daemon=True).start()
    began, ended, host, latencies = zip(*(results.get(timeout=600) for _ in range(replicas)), strict=True)
    for child in multiprocessing.active_children():
        child.join()
    p50, p99 = (1000 * np.percentile(latencies, [50, 99])).round(2).tolist()
    rate = replicas * given.passes * len(texts) / (max(ended) - min(began))
    figures = {"posts_per_second": round(rate), "host_share": round(float(np.mean(host)), 2), "p50_ms": p50}
    return {"side": side, "replicas": replicas, **figures, "p99_ms": p99}


def agreement(given: argparse.Namespace, texts: list[str]) -> dict[str, float]:
    """With the CPU's labels, and with its own scores when each post comes alone."""
    cpu = ModelOptions(model=given.model, profile="thorough", device="cpu")
    device = Classifier(cpu.model_copy(update={"device": given.device, "runtime": given.runtime}))
    here, there = Classifier(cpu).classify(texts), device.classify(texts)
    alone = [device.classify([text]).scores[0] for text in texts]
    return {
        "same_label_as_cpu": float(np.mean(np.array(here.labels) == np.array(there.labels))),
        "largest_score_change_with_batch": float(np.abs(alone - there.scores).max()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the corpora's folder")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--runtime", choices=["onnx", "torch"], default="onnx")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries the script out")
    parser.add_argument("--peer", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    parser.add_argument("--replicas", type=int, nargs="+", default=[1])
    parser.add_argument("--cores", type=int, default=os.cpu_count(), help="shared out among the replicas' tokenizers")
    parser.add_argument("--posts", type=int, help="default: all the OffendES test comments")
    parser.add_argument("--passes", type=int, default=2)
    given = parser.parse_args()
    texts = load("offendes", given.data, "test").texts[: given.posts]
    for replicas in given.replicas:
        ours, theirs = (measure(side, given, texts, replicas) for side in ("tamiz", "peer"))
        ratio = round(ours["posts_per_second"] / theirs["posts_per_second"], 2)
        print(json.dumps(theirs), json.dumps({**ours, "ratio": ratio}), sep="\n", flush=True)
    print(json.dumps(agreement(given, texts[:1000])))


if __name__ == "__main__":
    main()
