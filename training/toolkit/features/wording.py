"""The linguistic and negation features of a recipe, narrowed to the families that it names."""

from pathlib import Path

from models.batch import Array
from models.engine import Engine
from models.parts import linguistic
from training.toolkit.outputs import Output, computed, served
from training.toolkit.recipe import RecipeError
from training.toolkit.rows import Rows
from training.toolkit.specs import Linguistic
from training.wordlists import fit_linguistic, fit_negation


def fit_wording(spec: Linguistic, folder: Path, name: str, rows: Rows, train: Array) -> Output:
    if spec.kind == "negation":
        return served(folder, name, spec.kind, fit_negation(spec.word_lists).options, rows.batch)
    options = fit_linguistic(folder, rows.batch[train], rows.pool.take(train), spec.word_lists, name).options
    every = served(folder, f"{name}.every", spec.kind, options, rows.batch[rows.own_rows])
    if not spec.families:
        return every
    families = [column.partition(".")[0] for column in linguistic.load(options, folder, Engine()).names]
    if unknown := set(spec.families) - set(families):
        raise RecipeError(
            f"there is no linguistic family {unknown.pop()}; choose from {', '.join(sorted({*families}))}"
        )
    kept = [column for column, family in enumerate(families) if family in spec.families]
    return computed(folder, name, [every], lambda graph, inputs: graph.Gather(inputs[0], kept, axis=1))
