"""The settings that `train` and `evaluate` share. Importing them loads nothing heavy."""

from typing import Literal

from pydantic import Field

from schemas.context import ClockOptions
from schemas.post_files import PostFileOptions


class LabelledFile(PostFileOptions, ClockOptions, frozen=True, defer_build=True):
    label: str = Field("label", min_length=1, description="The column that holds the label, or the number to predict.")
    label_columns: tuple[str, ...] = Field(
        (), description="Instead of --label: columns of 1 and 0, one for each label that may apply to a post."
    )
    task: Literal["multiclass", "multilabel", "regression"] | None = Field(
        None,
        description="Whether a row has one label, several (joined by + , ; or |), or a number. "
        "Default: one label, or a number if the column holds fractions.",
    )
    offensive: tuple[str, ...] = Field((), description="The file's labels that are offensive.")
    context: tuple[str, ...] = Field(
        (), description="Further columns for the model to see: categories, counts or the time of posting."
    )
