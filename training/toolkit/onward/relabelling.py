"""Going on from a bundle to other labels: its outputs are frozen features, beside a recipe's own members."""

from functools import partial
from pathlib import Path

from training.toolkit import specs
from training.toolkit.fitting import fit_recipe
from training.toolkit.onward.inheritance import Inheritance
from training.toolkit.outputs import computed
from training.toolkit.recipe import Recipe
from training.toolkit.rows import Rows
from training.toolkit.scoreboard import Table
from training.toolkit.steps import Steps
from training.toolkit.tasks import unlink_graph

_PREFIX = "base."


def relabel(base: Inheritance, recipe: Recipe, rows: Rows, steps: Steps, out: Path, source: str) -> Table:
    base.copy_files(steps.folder, _PREFIX)
    given = {}
    for stage in base.stages:
        name = f"inherited-{stage}"
        output = steps.once(f"{name}.base", partial(base.output, stage, steps.folder, rows.batch, _PREFIX))
        given[name] = computed(
            steps.folder, f"feature.{name}", [output], lambda graph, x: unlink_graph(base.manifest.task, graph, x[0])
        )
    additions = {
        "features": recipe.features | {name: specs.Inherited(kind="inherited") for name in given},
        "members": recipe.members | {name: specs.Margin(kind="logistic", features=(name,), c=3.0) for name in given},
        "ensembles": {"stack": specs.Ensemble(kind="stack")},
    }
    inherited = base.manifest.model_dump(include={"window", "window_discount", "languages"})
    return fit_recipe(recipe.model_copy(update=additions), rows, steps, out, source, given, inherited)
