"""The word network: the cheap member that learns from the teachers. It also gives the conditions.

Its columns are the labels' probabilities, then the conditions that the stackers and the gate read: the
constant 1, the probability of each language, that of a statement about an identity, and the logarithm of the length.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Array, ragged_rows
from models.manifest import PartSpec
from models.onnx_builder import GraphBuilder, quantise
from models.parts.words import BLOCK, lay_out, spellings
from models.text.words import Words
from training.descent import Schedule, descend, device
from training.multilingual.plan import WordNetwork
from training.multilingual.rows import LANGUAGES
from training.multilingual.transfer import Transfer
from training.multilingual.tuning import LABELS, on_device, softened_divergence
from training.progress import progress

CONDITIONS = len(LANGUAGES) + 3
USUAL_WORDS = 25


class Convolution(nn.Module):
    def __init__(self, plan: WordNetwork) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(plan.rows, plan.width, mode="sum", padding_idx=0)
        nn.init.zeros_(self.table.weight)
        self.window = nn.Linear(3 * plan.width, plan.channels)
        self.hidden = nn.Linear(2 * plan.channels, plan.channels)
        self.head = nn.Linear(plan.channels, LABELS + len(LANGUAGES) + 1)

    def forward(self, spelled: Tensor, run: Tensor, owners: Tensor, lengths: Tensor) -> Tensor:
        if self.training:
            spelled = spelled * (torch.rand(spelled.shape, device=spelled.device) > 0.2)
        words = self.table(spelled) / (0.8 if self.training else 1)
        padded = functional.pad(functional.embedding(run, words), (0, 0, 1, 1))
        found = self.window(torch.cat([padded[:-2], padded[1:-1], padded[2:]], 1)).relu() * (run > 0)[:, None]
        blocks = found.float().unflatten(0, (-1, BLOCK))
        empty = blocks.new_zeros(len(lengths), blocks.shape[2])
        peaks = empty.scatter_reduce(0, owners[:, None].expand(-1, blocks.shape[2]), blocks.amax(1), "amax")
        means = empty.index_add(0, owners, blocks.sum(1)) / (lengths + 1)
        pooled = functional.dropout(torch.cat([peaks, means], 1), 0.1, self.training)
        logits: Tensor = self.head(self.hidden(pooled).relu())
        return logits


def fit_words(
    transfer: Transfer, targets: Array, plan: WordNetwork, seed: int, checkpoint: Path | None = None
) -> Convolution:
    torch.manual_seed(seed)
    texts = transfer.texts
    network, words = Convolution(plan).to(device()), Words.of(texts)
    spelled = on_device(spellings(words, plan.rows))
    wanted, spoken = on_device(targets.astype(np.float32)), on_device(transfer.languages)
    stating = on_device(transfer.statements.astype(np.float32))

    def loss(rows: Array) -> Tensor:
        kept, offsets = ragged_rows(words.offsets, rows)
        run, owners, lengths = lay_out(words.order[kept], offsets)
        distinct, run = np.unique(run, return_inverse=True)
        with torch.autocast(device().type, enabled=False):
            logits = network(spelled[on_device(distinct)], on_device(run), on_device(owners), on_device(lengths))
        chosen = on_device(rows)
        language = functional.cross_entropy(logits[:, LABELS:-1], spoken[chosen])
        statement = functional.binary_cross_entropy_with_logits(logits[:, -1], stating[chosen])
        return softened_divergence(logits[:, :LABELS], wanted[chosen]) + 0.05 * language + 0.2 * statement

    dense = [parameter for name, parameter in network.named_parameters() if name != "table.weight"]
    with progress("words") as report:
        descend(
            network,
            lambda random: np.array_split(random.permutation(len(texts)), -(-len(texts) // plan.batch)),
            loss,
            Schedule(plan.epochs, plan.rate, decay=0.05, averaged=plan.averaged),
            seed,
            groups=[{"params": [network.table.weight]}, {"params": dense, "lr": plan.rate / 2}],
            checkpoint=checkpoint,
            progress=report,
        )
    return network.cpu()


def write_words(folder: Path, network: Convolution) -> dict[str, PartSpec]:
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    graph, channels = GraphBuilder(), network.window.out_features
    spelled = graph.input("spellings", np.int32, "distinct", "slots")
    run, owners = graph.input("run", np.int64, "words"), graph.input("owners", np.int64, "blocks")
    lengths = graph.input("lengths", np.float32, "texts", 1)

    def dense(x: str, name: str) -> str:
        return graph.Gemm(x, weights[f"{name}.weight"], weights[f"{name}.bias"], transB=1)

    table, scale = quantise(weights["table.weight"], axis=0)
    words = graph.Mul(graph.ReduceSum(graph.cast(graph.Gather(table, spelled), np.float32), [1], keepdims=0), scale)
    # Each distinct word is multiplied once for each place in the window, and the run only gathers and adds.
    before, own, after = (graph.MatMul(words, part.T) for part in np.split(weights["window.weight"], 3, axis=1))
    gap = np.full((1, channels), -1e9)
    own = graph.Concat(gap, graph.Add(graph.Slice(own, [1], [2**62]), weights["window.bias"]), axis=0)
    previous = graph.Concat([0], graph.Slice(run, [0], [-1]), axis=0)
    following = graph.Concat(graph.Slice(run, [1], [2**62]), [0], axis=0)
    around = graph.Add(graph.Gather(before, previous), graph.Gather(after, following))
    blocks = graph.Reshape(graph.Relu(graph.Add(around, graph.Gather(own, run))), [-1, BLOCK, channels])
    empty, places = graph.Mul(lengths, np.zeros((1, channels))), graph.Unsqueeze(owners, [1])
    peaks = graph.ScatterND(empty, places, graph.ReduceMax(blocks, [1], keepdims=0), reduction="max")
    sums = graph.ScatterND(empty, places, graph.ReduceSum(blocks, [1], keepdims=0), reduction="add")
    counted = graph.Add(lengths, 1.0)
    logits = dense(graph.Relu(dense(graph.Concat(peaks, graph.Div(sums, counted), axis=1), "hidden")), "head")
    columns = (
        graph.Softmax(graph.columns(logits, 0, LABELS)),
        graph.Sign(counted),
        graph.Softmax(graph.columns(logits, LABELS, LABELS + len(LANGUAGES))),
        graph.Sigmoid(graph.columns(logits, -1, 2**31)),
        graph.Log(graph.Div(counted, float(USUAL_WORDS))),
    )
    onnx.save(graph.model(graph.Concat(*columns, axis=1)), folder / "words.onnx")
    return {"words": PartSpec(kind="words", options={"file": "words.onnx", "rows": len(table)})}
