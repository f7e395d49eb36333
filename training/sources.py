"""The rows that a run learns from: a user's file or a corpus, checked before any training starts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from models.manifest import Manifest
from schemas.errors import TamizError
from schemas.post_rows import POST_COLUMNS
from schemas.tables import file_name, open_table
from training.corpora import load_splits
from training.corpora.files import CorpusError
from training.dataset import Dataset, concatenate, drop_overlap
from training.labelled.reader import read_labelled
from training.options import TrainOptions
from training.toolkit import specs
from training.toolkit.card import citation, context_fields
from training.toolkit.recipe import Recipe
from training.toolkit.rows import sample_of
from training.toolkit.tasks import goals_of

log = logging.getLogger(__name__)

_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Source:
    title: str
    pool: Dataset
    test: Dataset | None = None


def from_file(path: Path, options: TrainOptions, base: Manifest | None) -> Source:
    if base:
        options = _as_the_bundle_reads(path, options, base)
    pool, skipped = read_labelled(path, options, base.labels if base else ())
    return Source(file_name(path) + f", less {len(skipped):,} that could not be read" * bool(skipped), pool)


def from_corpus(names: Sequence[str], data: Path) -> Source:
    """The first of these corpora that `data` holds."""
    faults = []
    for name in names:
        try:
            train, validation, test = load_splits(name, data)
        except CorpusError as error:
            faults.append(error)
            continue
        if faults:
            log.warning("%s", faults[0])
        elif names[1:]:
            log.info("training on %s; with --corpus this recipe also runs on %s", name, " and ".join(names[1:]))
        return Source(citation(name), concatenate([train, validation]), test)
    raise faults[0] if faults else TamizError("the recipe names no corpus; choose one with --corpus")


def auxiliary_sets(recipe: Recipe, source: Source, options: TrainOptions) -> dict[str, Dataset]:
    """For each auxiliary score, the rows that its head learns from. None is a text of the run itself."""
    sets = {}
    for name, spec in recipe.features.items():
        if isinstance(spec, specs.Auxiliary):
            if not options.data:
                raise TamizError(
                    f"the feature {name} learns from the corpus {spec.corpus}; give its folder with --data"
                )
            own = filter(None, [source.pool, source.test])
            sets[name] = sample_of(drop_overlap(load_splits(spec.corpus, options.data).train, *own), spec.rows, 0)
    return sets


def check_learnable(pool: Dataset, needs_offensive: bool) -> None:
    """Each class needs one row to learn from while another is held out."""
    if pool.task == "regression":
        if np.ptp(pool.targets) == 0:
            raise TamizError(f"every row has the same {pool.labels[0]}, so there is nothing to learn")
    else:
        counts = dict(zip(pool.labels, goals_of(pool).sum(0), strict=True))
        one_label = pool.task != "multilabel"
        if one_label and np.count_nonzero(list(counts.values())) < 2:
            raise TamizError(
                f"every row has the label {pool.labels[pool.targets[0]]}; training needs two labels or more"
            )
        for column, (label, count) in enumerate(counts.items()):
            if count < 2:
                numbers = pool.annotations.get("row", np.arange(1, len(pool) + 1))[goals_of(pool)[:, column] > 0]
                found = f"only one example, in row {numbers[0]}" if count else "no example"
                raise TamizError(
                    f"the label {label} has {found}; each needs at least two, so add, relabel or remove it"
                )
        if needs_offensive and not pool.offensive:
            raise TamizError(f"say with --offensive which labels are offensive; they are {', '.join(pool.labels)}")
        if one_label and set(pool.offensive) == set(pool.labels):
            raise TamizError("--offensive names every label; training needs harmless posts too")
    if len(pool) < _FEWEST_ROWS:
        raise TamizError(f"training needs at least {_FEWEST_ROWS} rows, and there are {len(pool)}")


def in_terms_of(base: Manifest, pool: Dataset) -> Dataset:
    """A label that the bundle holds offensive stays so, unless the rows have it and --offensive leaves it out."""
    if pool.task == base.task == "regression":
        return replace(pool, labels=base.labels)
    ruled_on = {
        label for label, seen in zip(pool.labels, goals_of(pool).max(0), strict=True) if seen and pool.offensive
    }
    offensive = {*pool.offensive, *set(base.offensive) - ruled_on}
    return replace(pool, offensive=tuple(label for label in pool.labels if label in offensive))


def _as_the_bundle_reads(path: Path, options: TrainOptions, base: Manifest) -> TrainOptions:
    """Adds the columns that the bundle has as context, and its task if the settings name none."""
    context = options.context
    if (fields := [name for name in context_fields(base) if name not in POST_COLUMNS]) and path.is_file():
        with open_table(path, (options.text,), fields, format=options.format) as table:
            context = tuple(dict.fromkeys([*context, *(name for name in fields if name in table.columns)]))
    unsaid = not (options.task or options.label_columns or options.offensive) and base.task != "multiclass"
    return options.model_copy(update={"context": context, "task": base.task if unsaid else options.task})
