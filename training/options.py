"""The settings of `tamiz train`. Importing them loads nothing heavy."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from training.labelled.options import LabelledFile


class TrainOptions(LabelledFile, frozen=True, defer_build=True):
    out: Path = Field(description="The folder for the bundle. A bundle that is there already is replaced.")
    recipe: str | None = Field(None, description="A recipe's name, or a TOML file of your own. Default: quick.")
    set: dict[str, str] = Field({}, description="Changes to the recipe, such as `folds=3` or `members.tuned.epochs=2`.")
    data: Path | None = Field(None, description="The folder that holds the public corpora.")
    corpus: str | None = Field(None, description="The corpus to train on. Default: the recipe's first that is there.")
    from_: Path | None = Field(None, description="A bundle to go on from; `default` is the one that ships with Tamiz.")
    tune_encoder: bool = Field(False, description="With --from and the bundle's own labels, fine-tune its encoder too.")
    encoder: str | None = Field(
        None, description="A Hugging Face encoder, by name or folder, in place of the recipe's."
    )
    word_lists: tuple[Path, ...] = Field((), description="Files of your own words for the linguistic features.")
    sample: int | None = Field(
        None, ge=10, description="Train on at most so many rows, with the classes in proportion."
    )
    test_sample: int | None = Field(None, ge=10, description="Score at most so many rows of a corpus's test.")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same bundle.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where networks train. `auto` prefers a GPU.")
    threads: int | None = Field(None, ge=1, le=256, description="Threads for training. Default: every core.")
