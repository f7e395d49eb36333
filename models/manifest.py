"""What a bundle says about itself."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT = 1

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
FileName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]
Task = Literal["multiclass", "multilabel", "regression"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class PartSpec(_Frozen):
    """One step of the ensemble: the module `models.parts.<kind>`, applied to the outputs of the parts in `inputs`."""

    kind: str = Field(pattern=r"^[a-z][a-z_]*$")
    inputs: tuple[str, ...] = ()
    options: dict[str, Any] = {}


class Defaults(_Frozen):
    """How probabilities become a label and an action, as chosen on validation data."""

    weights: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Multi-class: the label is the one with the highest probability times weight (1 if absent)."""
    stepwise: bool = False
    """Multi-class: first decide between clean and not, then between offensive and not, each by the labels' sum."""
    cuts: dict[str, Share] = {}
    """Multi-label: a label applies from this probability up (0.5 if absent)."""
    span: tuple[float, float] = (0.0, 1.0)
    """Regression: the values that score 0 and 1."""
    flag: Share = 0.5
    review: Share = 0.5
    prevalence: Rate = 0.5
    """The share of offensive posts that the scores are calibrated to."""
    flag_by_prevalence: tuple[tuple[Rate, Share], ...] = ()
    """The flag threshold, before re-basing, that keeps its precision at other rates. In rising order of rate."""


class Manifest(_Frozen):
    format: Literal[1] = 1
    name: str
    version: str = ""
    """Set when the bundle is sealed: a digest of everything else."""
    task: Task = "multiclass"
    labels: tuple[str, ...] = Field(min_length=1)
    offensive: tuple[str, ...] = ()
    clean: str | None = None
    """The label of an empty text. Default: the first one that is not offensive."""
    languages: tuple[str, ...] = ()
    """Empty when unknown."""
    uses_context: bool = False
    window: int = Field(1000, ge=64)
    """Longer texts are scored in overlapping windows of at most this many characters."""
    window_discount: float = Field(0.0, ge=0)
    """The worst of n windows has its odds of offence divided by n to this power, since n tries find more by chance.

    Its label is decided with a quarter of the power.
    """
    lexicon: FileName | None = None
    parts: dict[str, PartSpec]
    """Each part comes after its inputs."""
    fast: str
    """The part that gives every post its probabilities."""
    full: str | None = None
    """The part that gives better ones to the posts that escalate."""
    gate: str | None = None
    """The part whose one column is positive for the posts that `balanced` escalates. Without it, all do."""
    members: tuple[str, ...] = ()
    """The parts whose first columns are one member's own probabilities."""
    signals: str | None = None
    """The part whose columns are `signal_names`, reported on posts labelled `signal_label`."""
    signal_names: tuple[str, ...] = ()
    signal_label: str | None = None
    defaults: Defaults = Defaults()
    files: dict[FileName, str] = {}
    """Set when the bundle is sealed: each file's SHA-256."""

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        earlier: set[str] = set()
        for name, part in self.parts.items():
            if not earlier.issuperset(part.inputs):
                raise ValueError(f"part {name} comes before one of its inputs")
            earlier.add(name)
        if unknown := {self.fast, self.full, self.gate, self.signals, *self.members} - {None, *earlier}:
            raise ValueError(f"no part is named {unknown.pop()}")
        if unknown := {*self.offensive, self.signal_label} - {None, *self.labels}:
            raise ValueError(f"no label is named {unknown.pop()}")
        return self

    @property
    def clean_label(self) -> str:
        if self.clean is not None:
            return self.clean
        harmless = [label for label in self.labels if label not in self.offensive]
        return harmless[0] if harmless and self.task == "multiclass" else "none"
