"""A recipe's ensembles, fitted and compared on held-out rows. The best is served, behind a gate if it is costly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from models.batch import Array
from models.manifest import Defaults
from models.onnx_builder import GraphBuilder
from training.toolkit.decision import Judge, predictions
from training.toolkit.ensembles import Stacker, mean_of, vote_of
from training.toolkit.outputs import Output, computed
from training.toolkit.specs import Ensemble
from training.toolkit.tasks import goals_of, task_of

_DISAGREEMENT = 0.003
"""The share of held-out rows whose label the gate may change by keeping them from the encoder."""
_ALWAYS_DOUBTFUL = 0.7


@dataclass(frozen=True)
class Entry:
    """A calibrated model with its decision rule."""

    output: Output
    members: list[Output]
    stacker: Stacker
    defaults: Defaults
    merit: float


class Contest:
    def __init__(self, judge: Judge, held: Array, folder: Path) -> None:
        self._judge, self._held, self._folder = judge, held, folder
        self._task, self._goals = task_of(judge.held), goals_of(judge.held)

    def ensembles(self, specs: Mapping[str, Ensemble], members: Mapping[str, Output]) -> dict[str, Entry]:
        """An ensemble goes on without the members that were left out, unless that makes it the same as another."""
        entries, entered = {}, set()
        for name, spec in specs.items():
            joined = tuple(each for each in spec.members or members if each in members and each not in spec.without)
            if joined and (spec.kind, joined) not in entered:
                entered.add((spec.kind, joined))
                entries[name] = self.enter(name, spec.kind, [members[member] for member in joined])
        return entries

    def enter(self, name: str, kind: str, members: Sequence[Output]) -> Entry:
        if kind == "stack":
            inputs = list(members)
        elif kind == "mean":
            inputs = [mean_of(self._folder, f"{name}.mean", members)]
        else:
            weights = np.array([self._strength(member) if kind == "weighted-vote" else 1.0 for member in members])
            inputs = [vote_of(self._folder, f"{name}.votes", self._task, members, weights)]
        seen = [source.values[self._held] for source in inputs]
        stacker = Stacker.fit(self._task, seen, self._goals)
        # A stacker of many members has enough freedom to flatter itself; a calibrator has not.
        honest = Stacker.cross_validate(self._task, seen, self._goals) if len(seen) > 1 else stacker(seen)
        defaults = self._judge.tune(honest)
        output = stacker.output(self._folder, name, inputs)
        return Entry(output, list(members), stacker, defaults, self._judge.merit_of(honest, defaults))

    def stages(self, best: Entry) -> dict[str, Output]:
        """The manifest's `fast`, and its `full` and `gate` if only some of the members need an encoder."""
        cheap = [member for member in best.members if not member.costly]
        if not cheap or not best.output.costly:
            return {"fast": best.output}
        stacker = Stacker.fit(self._task, [member.values[self._held] for member in cheap], self._goals)
        stages = {"fast": stacker.output(self._folder, "stage.fast", cheap), "full": best.output}
        return stages | ({"gate": self._gate(stages["fast"], best)} if self._task == "multiclass" else {})

    def _gate(self, fast: Output, best: Entry) -> Output:
        """Escalates a post unless the cheap stage is sure enough to have nearly always agreed with the full one."""
        held, weights = self._judge.held, np.array(list(best.defaults.weights.values()))
        first, second = fast.values[self._held], best.output.values[self._held]
        weighted = first * weights
        sureness = weighted.max(1) / weighted.sum(1)
        differing = predictions(held, first, best.defaults) != predictions(held, second, best.defaults)
        mistaken = np.append(np.sort(sureness[differing])[::-1], 0)
        least = max(_ALWAYS_DOUBTFUL, float(mistaken[min(int(_DISAGREEMENT * len(held)), len(mistaken) - 1)]) + 1e-6)

        def doubt(graph: GraphBuilder, inputs: list[Any]) -> str:
            leaning = graph.Mul(inputs[0], weights)
            return graph.Sub(least, graph.Div(graph.ReduceMax(leaning, [1]), graph.ReduceSum(leaning, [1])))

        return computed(self._folder, "stage.gate", [fast], doubt)

    def _strength(self, member: Output) -> float:
        """Its F1, or one over its squared error."""
        merit = self._judge.merit_of(member.values[self._held])
        return 1 / (merit**2 + 1e-9) if self._task == "regression" else merit
