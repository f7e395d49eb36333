"""From the recipe to the bundle."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from models.batch import Array, Features
from models.bundle import seal, staging
from models.encoder.shape import Shape
from models.engine import Engine
from models.ensemble import Ensemble
from models.manifest import Manifest
from models.options import ModelOptions
from models.text.normaliser import normalise
from models.windows import Windows
from training.corpora.offence import ATTACK
from training.dataset import FOUR_LABELS
from training.multilingual.cascade import STAGES, HeldOut, fit_cascade
from training.multilingual.plan import Plan
from training.multilingual.rows import LANGUAGES, SIGNALS
from training.multilingual.run import Parts, Run
from training.toolkit.recipe import parse

_LEXICON = "lexicon.txt.gz"
_PEER_WEIGHTS = 12 * (4 * 384 + 2 * 1536) * 384


def train(table: Mapping[str, Any], data: Path, work: Path, out: Path, seed: int) -> None:
    run = Run(parse(Plan, dict(table)), data, work, seed)
    with staging(out) as folder:
        run.texts().lexicon.save(folder / _LEXICON)
        members = run.words, run.linear, run.student, run.signals
        parts = {name: part for fit in members for name, part in run.member(fit, folder).items()}
        joining, defaults = fit_cascade(folder, held_out(run, parts, folder), run.plan.budget)
        manifest = Manifest(
            name="default",
            labels=FOUR_LABELS,
            offensive=ATTACK,
            languages=LANGUAGES,
            window=run.plan.window,
            window_discount=run.plan.window_discount,
            lexicon=_LEXICON,
            parts=parts | joining,
            fast="fast",
            full="full",
            gate="gate",
            members=STAGES["full"],
            signals="signals",
            signal_names=SIGNALS,
            signal_label="OFG",
            defaults=defaults,
        )
        seal(folder, manifest)


def held_out(run: Run, parts: Parts, folder: Path) -> HeldOut:
    """What the members, as exported, make of the validation rows."""
    texts = run.texts()
    windows = Windows.of(texts.validation.texts.tolist(), None, texts.lexicon, run.plan.window)
    ensemble = Ensemble(parts, folder, Engine.choose(ModelOptions(device="cpu")))
    known: dict[str, Features] = {}
    outputs = {name: np.asarray(ensemble.output(name, windows.batch, known)) for name in STAGES["full"]}
    worst = windows.worst(-np.sum([output[:, 0] for output in outputs.values()], 0))
    with_text = np.unique(windows.owners)
    rows = texts.validation[with_text]
    targets = rows.agreeing(run.verdicts()[-len(texts.validation) :][with_text])
    owners = np.searchsorted(with_text, windows.owners)
    whole = _tokens(texts.tokenizer, [normalise(text, texts.lexicon) for text in rows.texts])
    work = _share_of_peer(Shape(**parts["encoder"].options["shape"])) * _tokens(texts.tokenizer, windows.batch.texts)
    return HeldOut(rows, targets, outputs, owners, worst, work, whole)


def _tokens(tokenizer: Tokenizer, texts: Sequence[str]) -> Array:
    return np.array([len(each.ids) for each in tokenizer.encode_batch_fast(list(texts))])


def _share_of_peer(shape: Shape) -> float:
    """Of MiniLM-L12's multiplications for a token. Of the last layer, only keys and values are computed for each."""
    return ((shape.layers - 1) * (4 * shape.width + 2 * shape.inner) + 2 * shape.width) * shape.width / _PEER_WEIGHTS
