"""A recipe and its rows in, a bundle and its figures out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.toolkit.assembly import manifest_of, publish
from training.toolkit.card import model_card
from training.toolkit.contest import Contest
from training.toolkit.decision import Judge
from training.toolkit.outputs import Output
from training.toolkit.recipe import Recipe, RecipeError
from training.toolkit.rows import Rows
from training.toolkit.scoreboard import Table, scoreboard
from training.toolkit.steps import Steps
from training.toolkit.workshop import Workshop


def fit_recipe(
    recipe: Recipe,
    rows: Rows,
    steps: Steps,
    out: Path,
    source: str,
    given: dict[str, Output] | None = None,
    inherited: Mapping[str, Any] | None = None,
) -> Table:
    """`source` says in the model card where the rows are from. `inherited` overrides fields of the manifest."""
    workshop = Workshop(recipe, rows, steps, given)
    members = workshop.members()
    outputs = {name: member.output for name, member in members.items()}

    judge = Judge(rows.pool.take(workshop.held), recipe.metrics, recipe.slack)
    contest = Contest(judge, workshop.held, steps.folder)
    if not (ensembles := contest.ensembles(recipe.ensembles, outputs)):
        raise RecipeError("every ensemble of the recipe needs context, and no context field varies in these rows")
    served = max(ensembles, key=lambda name: ensembles[name].merit)
    best, stages = ensembles[served], contest.stages(ensembles[served])

    alone = {name: contest.enter(f"{name}.alone", "stack", [output]) for name, output in outputs.items()}
    table = scoreboard(rows, recipe.metrics, alone | ensembles, members, served)
    notes = [f"The search chose for `{name}`: {each.settings}." for name, each in members.items() if each.settings]
    manifest = manifest_of(recipe.name, rows, stages, best.members, best.defaults).model_copy(update=inherited)
    card = model_card(manifest, rows.pool, source, recipe.encoder if best.output.costly else None, table, notes)
    publish(manifest, rows, [*best.members, *stages.values()], steps.folder, card, out)
    return table
