"""A recipe file: read, and checked whole before any training starts."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from schemas.errors import TamizError
from training.toolkit import specs
from training.toolkit.specs import Name

FOLDER = Path(__file__).parents[1] / "recipes"

Metric = Literal["micro_f1", "macro_f1", "weighted_f1", "offensive_f1"]
Model = TypeVar("Model", bound=BaseModel)


class RecipeError(TamizError):
    pass


class Recipe(specs.Spec):
    name: str
    description: str = ""
    corpora: tuple[str, ...] = ()
    encoder: str | None = None
    depth: PositiveInt | None = None
    metrics: tuple[Metric, ...] = Field(("macro_f1",), min_length=1)
    folds: Annotated[int, Field(ge=1)] = 5
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    slack: Annotated[float, Field(ge=0, lt=1)] = 0.0
    features: dict[Name, Annotated[specs.AnyFeature, Field(discriminator="kind")]] = Field(default_factory=dict)
    members: dict[Name, Annotated[specs.AnyMember, Field(discriminator="kind")]] = Field(min_length=1)
    ensembles: dict[Name, specs.Ensemble] = Field({"stack": specs.Ensemble(kind="stack")}, min_length=1)

    def files(self) -> Iterator[Path]:
        for spec in self.features.values():
            yield from filter(None, [getattr(spec, "file", None), *getattr(spec, "word_lists", ())])

    def is_learned(self, feature: str) -> bool:
        """Whether the feature looks at the labels, and so must be fitted again for each fold."""
        spec = self.features[feature]
        if isinstance(spec, specs.Tfidf):
            return spec.keep is not None
        return spec.kind in ("linguistic", "fine-tuned")

    def is_sparse(self, feature: str) -> bool:
        return self.features[feature].kind in ("tfidf", "ngrams") and not self.is_learned(feature)

    @model_validator(mode="before")
    @classmethod
    def _share_settings(cls, table: dict[str, Any]) -> dict[str, Any]:
        """`[shared.<kind>]` holds settings for every member of that kind."""
        table = dict(table)
        shared = table.pop("shared", {})
        try:
            members = {name: shared.get(own.get("kind"), {}) | own for name, own in table.get("members", {}).items()}
        except (AttributeError, TypeError):
            raise ValueError("members and shared must each be a table of tables") from None
        if unused := set(shared) - {member.get("kind") for member in members.values()}:
            raise ValueError(f"shared.{unused.pop()} is the kind of no member")
        return table | {"members": members}

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if fault := next(self._faults(), None):
            raise ValueError(fault)
        return self

    def _faults(self) -> Iterator[str]:
        for name, spec in [*self.features.items(), *self.members.items()]:
            needs_encoder = hasattr(spec, "encoder") and not getattr(spec, "file", None)
            if needs_encoder and not (getattr(spec, "encoder", None) or self.encoder):
                yield f"{name} needs an encoder; name one in the recipe or with --encoder"
            linear = isinstance(spec, specs.Auxiliary) or getattr(spec, "kernel", None) == "linear"
            for feature in getattr(spec, "features", ()):
                if feature not in self.features:
                    yield f"{name} uses the feature {feature}, which the recipe lacks"
                elif self.is_sparse(feature) and not linear:
                    yield f"{name} needs dense features; use a tfidf with keep in place of {feature}"
                elif isinstance(spec, specs.Auxiliary | specs.FineTuned) and hasattr(
                    self.features[feature], "features"
                ):
                    yield f"{name} cannot be built on {feature}, which is itself built on other features"
                elif isinstance(spec, specs.Auxiliary) and self.is_learned(feature):
                    yield f"{name} cannot be built on {feature}, which is learned from the labels"
        for name, member in self.members.items():
            if not member.features and not isinstance(member, specs.Reading):
                yield f"{name} has no features"
            if isinstance(member, specs.OverWords) and not isinstance(self.features.get(member.vectors), specs.Vectors):
                yield f"{name} reads {member.vectors}, which is not a feature of kind vectors"
            if member.folds and self.folds == 1:
                yield f"{name} can set its own folds only if the recipe has 2 or more"
            if name in self.ensembles:
                yield f"{name} names both a member and an ensemble"
        for name, ensemble in self.ensembles.items():
            for unknown in {*ensemble.members, *ensemble.without} - set(self.members):
                yield f"{name} joins the member {unknown}, which the recipe lacks"


def locate(recipe: str) -> Path:
    """A recipe that ships with Tamiz, by name, or the user's own, by path."""
    shipped = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
    path = shipped.get(recipe, Path(recipe))
    if not path.is_file():
        raise RecipeError(f"there is no recipe {recipe}; give a TOML file or one of {', '.join(shipped)}")
    return path


def read_table(path: Path, encoder: str | None = None, changes: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The file's settings. `encoder` replaces every encoder that it names, and `changes` are by dotted key."""
    try:
        table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise RecipeError(f"{path} is not TOML: {error}") from error
    for key, value in (changes or {}).items():
        _change(table, key, value)
    if encoder:
        table["encoder"] = encoder
        for section in map(table.get, ("features", "members", "shared")):
            for part in section.values() if isinstance(section, dict) else ():
                if isinstance(part, dict):
                    part.pop("encoder", None)
    return table


def _change(table: dict[str, Any], key: str, value: str) -> None:
    *sections, last = key.split(".")
    for section in sections:
        if not isinstance(table := table.setdefault(section, {}), dict):
            raise RecipeError(f"cannot set {key}: {section} is not a table")
    try:
        table[last] = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        table[last] = value  # a word, whose quotes the shell has taken


def parse(model: type[Model], table: dict[str, Any], folder: Path = Path()) -> Model:
    """Files that the table names are looked for in `folder`."""
    try:
        return model.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        place = list(first["loc"])
        if place[:1] in (["features"], ["members"]):
            del place[2:3]  # pydantic puts the part's kind here
        reason = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        said = [f"recipe {table.get('name')}", ".".join(map(str, place)), reason.removeprefix("Value error, ")]
        raise RecipeError(": ".join(filter(None, said))) from None
