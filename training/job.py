"""One run of `tamiz train`: which rows, which recipe, and whether from nothing or from a bundle."""

import hashlib
import logging
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import orjson

from models.bundle import check_replaceable
from schemas.errors import TamizError
from training import sources
from training.dataset import Dataset
from training.options import TrainOptions
from training.toolkit import specs
from training.toolkit.fitting import fit_recipe
from training.toolkit.onward.correcting import correct
from training.toolkit.onward.inheritance import Inheritance
from training.toolkit.onward.relabelling import relabel
from training.toolkit.recipe import Recipe, RecipeError, locate, parse, read_table
from training.toolkit.rows import Rows, sample_of
from training.toolkit.steps import Steps, work_folder
from training.toolkit.tasks import task_of

log = logging.getLogger(__name__)

_DEFAULT_RECIPE = "quick"


def train(file: Path | None, options: TrainOptions) -> object:
    """Writes the bundle, and gives the run's figures in a form to print."""
    check_replaceable(options.out)
    if bool(file) == bool(options.corpus) and (file or not options.data):
        raise TamizError("give either a file of labelled posts, or the corpora's folder with --data")
    if options.corpus and not options.data:
        raise TamizError("--corpus needs the corpora's folder as --data")
    path = locate(options.recipe or _DEFAULT_RECIPE)
    if "trainer" in (table := read_table(path, options.encoder, options.set)):
        if not options.from_:
            return _hand_over(table, file, options)
        table = read_table(path := locate(_DEFAULT_RECIPE))
    recipe = _with_word_lists(parse(Recipe, table, path.parent), options.word_lists)

    named_default = options.from_ == Path("default") and not Path("default").exists()
    base = Inheritance(None if named_default else options.from_) if options.from_ else None
    if file:
        source = sources.from_file(file, options, base.manifest if base else None)
    else:
        assert options.data
        source = sources.from_corpus([options.corpus] if options.corpus else recipe.corpora, options.data)
    pool = sample_of(source.pool, options.sample, options.seed)
    if base:
        pool = base.worst_windows(sources.in_terms_of(base.manifest, pool))
    log.info("training on %d rows of %s", len(pool), source.title)

    if base and (task_of(pool), pool.labels) == (base.manifest.task, base.manifest.labels):
        if options.recipe:
            log.warning("the labels are the bundle's own, so it is corrected and the recipe is not used")
        fingerprint = _fingerprint([base.manifest.version, options.tune_encoder, options.seed], pool)
        with work_folder(options.out, fingerprint) as work:
            return correct(base, pool, Steps(work, options.seed), options.out, source.title, options.tune_encoder)
    return _follow(recipe, replace(source, pool=pool), base, options, own_file=file is not None)


def _follow(
    recipe: Recipe, source: sources.Source, base: Inheritance | None, options: TrainOptions, own_file: bool
) -> object:
    if options.tune_encoder:
        raise TamizError("--tune-encoder needs --from, and labels that are the bundle's own")
    if options.context and not any(spec.kind == "context" for spec in recipe.features.values()):
        raise RecipeError(f"the recipe {recipe.name} has no context feature, so --context would be ignored")
    if options.encoder and not any(
        hasattr(spec, "encoder") for spec in (*recipe.features.values(), *recipe.members.values())
    ):
        log.warning("the recipe %s has no encoder, so --encoder is not used", recipe.name)
    sources.check_learnable(source.pool, needs_offensive=own_file)
    auxiliary = sources.auxiliary_sets(recipe, source, options)
    test = source.test and sample_of(source.test, options.test_sample, 0)
    test = base.worst_windows(test) if base and test else test
    files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in recipe.files()]
    settings = [recipe.model_dump(mode="json"), files, base and base.manifest.version, options.seed]
    with work_folder(options.out, _fingerprint(settings, source.pool, test, *auxiliary.values())) as work:
        rows, steps = Rows(source.pool, test, auxiliary, base.lexicon if base else None), Steps(work, options.seed)
        if base:
            return relabel(base, recipe, rows, steps, options.out, source.title)
        return fit_recipe(recipe, rows, steps, options.out, source.title)


def _hand_over(table: dict[str, Any], file: Path | None, options: TrainOptions) -> object:
    """A recipe may name its own `trainer(table, data, work, out, seed)`."""
    if file or options.corpus or not options.data:
        raise RecipeError(
            f"the recipe {table['name']} trains on its own corpora, given by --data alone; "
            "to adapt its bundle to your labels, use --from"
        )
    named = str(table.pop("trainer"))
    module, _, function = named.partition(":")
    try:
        trainer = getattr(import_module(module), function)
    except (ImportError, AttributeError, ValueError) as error:
        if isinstance(error, ModuleNotFoundError) and not module.startswith(error.name or ""):
            raise
        raise RecipeError(
            f"recipe {table['name']}: there is no trainer {named}; write it as module:function"
        ) from error
    table |= options.model_dump(include={"sample", "test_sample"}, exclude_none=True)
    with work_folder(options.out, _fingerprint([named, table, options.data.resolve(), options.seed])) as work:
        return trainer(table, options.data, work, options.out, options.seed)


def _with_word_lists(recipe: Recipe, paths: tuple[Path, ...]) -> Recipe:
    extended = {
        name: spec.model_copy(update={"word_lists": spec.word_lists + paths})
        for name, spec in recipe.features.items()
        if isinstance(spec, specs.Linguistic)
    }
    if paths and not extended:
        raise RecipeError(f"the recipe {recipe.name} has no linguistic feature, so --word-lists would be ignored")
    return recipe.model_copy(update={"features": recipe.features | extended})


def _fingerprint(settings: object, *datasets: Dataset | None) -> str:
    """Tells whether an interrupted run was this same one."""
    digest = hashlib.sha256(orjson.dumps(settings, default=str))
    for each in filter(None, datasets):
        digest.update(ascii((each.texts, each.contexts, each.labels, each.offensive)).encode() + each.targets.tobytes())
    return digest.hexdigest()[:16]
