"""One encoder fine-tuned on several corpora in turn, and scored on all of them after each."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveInt

from models.batch import Array
from training.corpora import find, load, load_splits
from training.dataset import Dataset, concatenate, drop_overlap
from training.toolkit import specs
from training.toolkit.assembly import manifest_of, publish
from training.toolkit.card import citation, model_card
from training.toolkit.contest import Contest
from training.toolkit.decision import Judge, estimates, predictions
from training.toolkit.networks.backbones import Backbone
from training.toolkit.networks.learner import Learner
from training.toolkit.outputs import Output
from training.toolkit.recipe import RecipeError, parse
from training.toolkit.rows import Problem, Rows, sample_of
from training.toolkit.scoreboard import Table
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of, task_of

log = logging.getLogger(__name__)


class Chain(specs.Spec):
    name: str
    description: str = ""
    encoder: str
    depth: PositiveInt | None = None
    corpora: tuple[str, ...] = Field(min_length=1)
    unseen: tuple[str, ...] = ()
    replay: Annotated[int, Field(ge=0)] = 0
    sample: PositiveInt | None = None
    test_sample: PositiveInt | None = None
    member: specs.Encoder


def train(table: Mapping[str, Any], data: Path, work: Path, out: Path, seed: int) -> Table:
    chain, steps = parse(Chain, dict(table)), Steps(work, seed)
    tests = [_plain(load(name, data, "test")) for name in (*chain.corpora, *chain.unseen)]
    sets = [
        sample_of(drop_overlap(_plain(part), *tests), chain.sample and max(10, chain.sample // share), seed)
        for name in chain.corpora
        for part, share in zip(load_splits(name, data)[:2], (1, 9), strict=True)
    ]
    tests = [sample_of(test, chain.test_sample, 0) for test in tests]
    rows = Rows(concatenate(sets), concatenate(tests))
    spans = _spans(rows.pool_rows, sets)
    trains, helds, tested = spans[::2], spans[1::2], _spans(rows.test_rows, tests)

    goals = np.zeros((len(rows.batch), len(rows.pool.labels)), np.float32)
    goals[rows.pool_rows] = goals_of(rows.pool)
    wanted, random = np.concatenate([*helds, rows.unseen_rows]), np.random.default_rng(seed)
    problem = Problem("", task_of(rows.pool), goals, trains[0], helds[0], wanted, seed, steps.folder, steps.scratch)
    learner = Learner(
        chain.member, problem, [], Backbone.pretrained(chain.encoder, chain.depth, steps.folder, rows.batch.texts)
    )

    lines = []
    for at, name in enumerate(chain.corpora):
        last, held = at == len(chain.corpora) - 1, np.concatenate(helds[: at + 1])
        train_rows = np.concatenate([trains[at], *(random.permutation(each)[: chain.replay] for each in trains[:at])])
        part = "encoder" if last else f"step{at + 1}"
        problem = replace(problem, name=part, train=train_rows, held=held, seed=steps.seed(part), shipped=last)
        log.info("step %d of %d: %s", at + 1, len(chain.corpora), find(name).title)
        output = steps.once(part, partial(_link, learner, problem, at))
        entry = Contest(Judge(rows.pool.take(held), ("macro_f1",)), held, steps.folder).enter(
            "calibrated", "stack", [output]
        )
        scores = [
            estimates(test, predictions(test, entry.output.values[own], entry.defaults))["macro_f1"]
            for test, own in zip(tests, tested, strict=True)
        ]
        lines.append([name, *map(str, scores)])

    results = Table(["test macro_f1 after", *chain.corpora, *(f"{name} (unseen)" for name in chain.unseen)], lines)
    stages = {"fast": entry.output}
    manifest = manifest_of(chain.name, rows, stages, entry.members, entry.defaults)
    source = "; ".join(citation(name) for name in chain.corpora)
    publish(
        manifest,
        rows,
        [entry.output],
        steps.folder,
        model_card(manifest, rows.pool, source, chain.encoder, results),
        out,
    )
    return results


def _link(learner: Learner, problem: Problem, at: int) -> Output:
    """Each step starts from the weights on disk, so that a resumed chain is the same as an unbroken one."""
    if at:
        learner.module.load_state_dict(torch.load(problem.scratch / f"weights{at - 1}.pt", weights_only=True))
        (problem.scratch / f"weights{at - 2}.pt").unlink(missing_ok=True)
    learner.fit(problem)
    if not problem.shipped:
        torch.save(learner.module.state_dict(), problem.scratch / f"weights{at}.pt")
    return learner.output(problem)


def _plain(dataset: Dataset) -> Dataset:
    """Each corpus has its own words for the two classes."""
    if dataset.task != "binary":
        raise RecipeError("every corpus of a chain must be binary")
    return replace(dataset, labels=("NOT", "OFF"), offensive=("OFF",))


def _spans(rows: Array, sets: list[Dataset]) -> list[Array]:
    return np.split(rows, np.cumsum([len(each) for each in sets[:-1]], dtype=int))
