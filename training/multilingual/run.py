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
from models.encoder.network import Network
from models.encoder.shape import Shape
from models.manifest import PartSpec
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise
from training.multilingual.linear import doubts, fit_linear
from training.multilingual.plan import Descent, Plan, Teachers
from training.multilingual.pretrained import full_tokenizer, load_network, trim
from training.multilingual.pruning import narrowed
from training.multilingual.rows import Rows, gather
from training.multilingual.signals import fit_signals
from training.multilingual.syllabus import Syllabus, draw_up
from training.multilingual.transfer import Transfer, build_transfer
from training.multilingual.tuning import LABELS, Tokens, gold_loss, imitation_loss, predict, tune
from training.multilingual.words import fit_words, write_words

log = logging.getLogger(__name__)

T = TypeVar("T")
Parts = dict[str, PartSpec]
_NARROWING_TEXTS = 2000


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
            return build_transfer(texts.train, texts.lexicon, self.plan, self.seed)

        return self._kept("transfer", make)

    def syllabus(self) -> Syllabus:
        def make() -> Syllabus:
            rows, plan = self.texts().train, self.plan.linear
            chances = doubts(rows.texts, rows.allowed[:, 0], rows.weights, plan.bits, plan.penalty)
            return draw_up(rows, chances, self.transfer())

        return self._kept("syllabus", make)

    def teacher(self, plan: Teachers, number: int) -> Array:
        """One teacher's verdicts on the judged texts, then on the validation texts."""

        def make() -> Array:
            texts = self.texts()
            torch.manual_seed(self.seed + number)
            network = load_network(plan.encoder, texts.tokenizer, LABELS)
            self._learn_gold(f"teacher-{number}", network, plan, self.seed + number)
            return predict(network, Tokens.of(texts.tokenizer, self._to_judge(texts)))

        return self._kept(f"teacher-{number}", make)

    def encoder(self) -> Network:
        """The student. It imitates the teachers, or without them learns the gold."""

        def make() -> tuple[Shape, dict[str, Array]]:
            texts, plan = self.texts(), self.plan.student
            torch.manual_seed(self.seed)
            sample = np.random.default_rng(self.seed).permutation(texts.train.texts)[:_NARROWING_TEXTS].tolist()
            network = load_network(self.plan.encoder, texts.tokenizer, LABELS, plan.layers)
            network = narrowed(network, Tokens.of(texts.tokenizer, sample), plan.inner)
            if self.plan.teachers:
                transfer = self.transfer()
                readings = np.ones(len(transfer.texts))
                readings[: len(texts.train)] += texts.train.weights
                loss = imitation_loss(self._targets(texts, transfer))
                tokens = Tokens.of(texts.tokenizer, transfer.texts)
                tune(network, tokens, readings, loss, plan, self.seed, self.work / "encoder.pt")
            else:
                self._learn_gold("encoder", network, plan, self.seed)
            return network.shape, network.weights()

        return Network.of(*self._kept("encoder", make))

    def verdicts(self) -> Array:
        """On the judged texts, then on the validation texts: the teachers' mean, or else the gold."""

        def make() -> Array:
            if plan := self.plan.teachers:
                return np.asarray(np.mean([self.teacher(plan, number) for number in range(plan.count)], 0), np.float16)
            texts = self.texts()
            rows = Rows.join([texts.train, texts.validation])
            asked = rows.allowed.sum(1) > 1  # the student settles only what the gold leaves open
            verdicts = np.zeros((len(rows), LABELS), np.float32)
            questions = np.array(self._to_judge(texts), object)[asked].tolist()
            verdicts[asked] = predict(self.encoder(), Tokens.of(texts.tokenizer, questions))
            return rows.agreeing(verdicts)

        return self._kept("verdicts", make)

    def student(self, folder: Path) -> Parts:
        network = self.encoder()
        write_int8_graph(folder / "encoder.onnx", network.shape, network.weights())
        self.texts().tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        options = {"file": "encoder.onnx", "tokenizer": "tokenizer.json", "shape": asdict(network.shape)}
        return {"encoder": PartSpec(kind="encoder", options=options)}

    def words(self, folder: Path) -> Parts:
        transfer = self.transfer()
        targets, checkpoint = self._targets(self.texts(), transfer), folder.with_suffix(".pt")
        network = fit_words(transfer, targets, self.plan.words, self.seed, checkpoint)
        return write_words(folder, network)

    def linear(self, folder: Path) -> Parts:
        """Learns from the gold alone, so that its mistakes are not the teachers'. They only split a vague label."""
        train, plan = self.texts().train, self.plan.linear
        targets, known = train.agreeing(self.verdicts()[: len(train)]), train.weights > 0
        texts = train.texts[known].tolist()
        return fit_linear(folder, texts, targets[known], train.weights[known], plan.bits, plan.penalty)

    def signals(self, folder: Path) -> Parts:
        return fit_signals(folder, self.texts().train)

    def member(self, fit: Callable[[Path], Parts], into: Path) -> Parts:
        """Copies a member's files into a bundle, after fitting it if that is still to do."""
        (own := self.work / fit.__name__).mkdir(parents=True, exist_ok=True)
        parts = self._kept(fit.__name__, lambda: fit(own))
        shutil.copytree(own, into, dirs_exist_ok=True)
        return parts

    def _learn_gold(self, name: str, network: Network, plan: Descent, seed: int) -> None:
        syllabus = self.syllabus()
        tokens = Tokens.of(self.texts().tokenizer, syllabus.rows.texts.tolist())
        tune(network, tokens, syllabus.readings, gold_loss(syllabus.rows), plan, seed, self.work / f"{name}.pt")

    def _to_judge(self, texts: Texts) -> list[str]:
        return self.transfer().judged + [normalise(text, texts.lexicon) for text in texts.validation.texts]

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
