"""The steps of the recipe. Each keeps its result in the work folder, so an interrupted run goes on where it stopped."""

import logging
import os
import pickle
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import torch
from tokenizers import Tokenizer

from models.batch import Array
from models.encoder.graph import write_int8_graph
from models.manifest import PartSpec
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise
from training.multilingual.linear import fit_linear
from training.multilingual.plan import Plan
from training.multilingual.pretrained import full_tokenizer, load_network, trim
from training.multilingual.rows import SCORED, SIGNALS, Rows, gather
from training.multilingual.transfer import Transfer, build_transfer
from training.multilingual.tuning import LABELS, Tokens, gold_loss, imitation_loss, predict, tune
from training.multilingual.words import fit_words, write_words

log = logging.getLogger(__name__)

T = TypeVar("T")
Parts = dict[str, PartSpec]
_SMALL_CORPUS = 6000


@dataclass(frozen=True)
class Texts:
    train: Rows
    """Normalised."""
    validation: Rows
    """As published."""
    lexicon: Lexicon
    tokenizer: Tokenizer


@dataclass(frozen=True)
class Run:
    plan: Plan
    data: Path
    work: Path
    seed: int

    def texts(self) -> Texts:
        def make() -> Texts:
            train, validation = gather(self.data, self.plan.fills)
            lexicon = Lexicon.learn(map(normalise, train.texts))
            train = replace(train, texts=np.array([normalise(text, lexicon) for text in train.texts], object))
            tokenizer = trim(full_tokenizer(self.plan.encoder), train.texts.tolist(), self.plan.vocabulary)
            return Texts(train, validation, lexicon, tokenizer)

        return self._kept("texts", make)

    def transfer(self) -> Transfer:
        def make() -> Transfer:
            texts = self.texts()
            return build_transfer(texts.train, texts.lexicon, self.plan.variations, self.plan.window, self.seed)

        return self._kept("transfer", make)

    def teacher(self, number: int) -> Array:
        """One teacher's verdicts on the judged texts, then on the validation texts."""

        def make() -> Array:
            texts, plan, seed = self.texts(), self.plan.teachers, self.seed + number
            rows = texts.train
            repeats = ((rows.weights > 0) | ~np.isnan(rows.signals).all(1)).astype(int)
            for name in SCORED:
                own = rows.sources == name
                repeats[own] += own.sum() < _SMALL_CORPUS
            torch.manual_seed(seed)
            network = load_network(plan.encoder, texts.tokenizer, LABELS + len(SIGNALS))
            tokens, epoch = Tokens.of(texts.tokenizer, rows.texts.tolist()), np.repeat(np.arange(len(rows)), repeats)
            tune(network, tokens, epoch, gold_loss(rows), plan, seed, self.work / f"teacher-{number}.pt")
            held = [normalise(text, texts.lexicon) for text in texts.validation.texts]
            return predict(network, Tokens.of(texts.tokenizer, self.transfer().judged + held))

        return self._kept(f"teacher-{number}", make)

    def verdicts(self) -> Array:
        """The teachers' mean."""
        teachers = range(self.plan.teachers.count)
        return self._kept("verdicts", lambda: np.asarray(np.mean(list(map(self.teacher, teachers)), 0), np.float16))

    def student(self, folder: Path) -> Parts:
        texts, transfer, plan = self.texts(), self.transfer(), self.plan.student
        tokens = Tokens.of(texts.tokenizer, transfer.texts)
        torch.manual_seed(self.seed)
        network = load_network(self.plan.encoder, texts.tokenizer, LABELS, plan.layers)
        epoch = np.concatenate([np.arange(len(tokens.lengths)), np.flatnonzero(texts.train.weights)])
        loss = imitation_loss(self._targets(texts, transfer))
        tune(network, tokens, epoch, loss, plan, self.seed, folder.with_suffix(".pt"))
        write_int8_graph(folder / "encoder.onnx", network.shape, network.weights())
        texts.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        options = {"file": "encoder.onnx", "tokenizer": "tokenizer.json", "shape": asdict(network.shape)}
        return {"encoder": PartSpec(kind="encoder", options=options)}

    def words(self, folder: Path) -> Parts:
        transfer = self.transfer()
        targets, checkpoint = self._targets(self.texts(), transfer), folder.with_suffix(".pt")
        network = fit_words(transfer.texts, targets, transfer.languages, self.plan.words, self.seed, checkpoint)
        return write_words(folder, network)

    def linear(self, folder: Path) -> Parts:
        """Learns from the gold alone, so that its mistakes are not the teachers'. They only split a vague label."""
        train, plan = self.texts().train, self.plan.linear
        targets, known = train.agreeing(self.verdicts()[: len(train)]), train.weights > 0
        texts = train.texts[known].tolist()
        return fit_linear(folder, texts, targets[known], train.weights[known], plan.bits, plan.penalty)

    def member(self, fit: Callable[[Path], Parts], into: Path) -> Parts:
        """Copies a member's files into a bundle, after fitting it if that is still to do."""
        (own := self.work / fit.__name__).mkdir(parents=True, exist_ok=True)
        parts = self._kept(fit.__name__, lambda: fit(own))
        shutil.copytree(own, into, dirs_exist_ok=True)
        return parts

    def _targets(self, texts: Texts, transfer: Transfer) -> Array:
        return transfer.targets(texts.train, self.verdicts()[: -len(texts.validation)])

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        path = self.work / f"{name}.step"
        if path.exists():
            return cast(T, pickle.loads(path.read_bytes()))
        log.info("%s: started", name)
        result = make()
        self.work.mkdir(parents=True, exist_ok=True)
        (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(pickle.dumps(result))
        partial.replace(path)
        return result
