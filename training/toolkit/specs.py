"""What a recipe can say about a feature, a member and an ensemble. docs/parts.md explains each setting."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationInfo
from pydantic import model_validator as validator


def _beside_recipe(path: Path, info: ValidationInfo) -> Path:
    found = Path((info.context or {}).get("folder", "")) / path
    if not found.is_file():
        raise ValueError(f"there is no file {found}")
    return found.resolve()


Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$")]
File = Annotated[Path, AfterValidator(_beside_recipe)]
Size = Annotated[int, Field(ge=1, le=12)]
Balance = Literal["none", "weights", "duplicate", "svmsmote"]
Scale = Literal["none", "minmax", "standard"]
Head = Literal["pooled", "cnn", "lstm", "bilstm", "bigru"]
Shape = Literal["funnel", "long-funnel", "rhombus", "diamond", "brick", "triangle"]
Activation = Literal["relu", "gelu", "elu", "selu", "tanh", "sigmoid", "linear"]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Range(Spec):
    low: int | float
    high: int | float
    log: bool = False

    @validator(mode="after")
    def _spans(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be positive with log")
        return self


class Search(Spec):
    trials: PositiveInt
    space: dict[str, Range | Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)


class Member(Spec):
    features: tuple[Name, ...] = ()
    balance: Balance = "none"
    scale: Scale = "standard"
    chain: bool = False
    folds: Annotated[int, Field(ge=2)] | None = None
    refit: bool = False
    search: Search | None = None

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return self.model_validate(self.model_dump() | settings | {"search": None})

    @validator(mode="after")
    def _searches_its_own_settings(self) -> Self:
        for name, values in self.search.space.items() if self.search else ():
            if name in ("kind", "features", "vectors", "folds", "refit") or name not in type(self).model_fields:
                raise ValueError(f"{name} cannot be searched")
            for value in (values.low, values.high) if isinstance(values, Range) else values:
                try:
                    self.with_settings({name: value})
                except ValueError:
                    raise ValueError(f"the search gives {name} the value {value!r}, which it cannot take") from None
        return self


class Margin(Member):
    kind: Literal["logistic", "svm", "bagged-svm"]
    refit: bool = True
    c: PositiveFloat = 1.0
    kernel: Literal["linear", "rbf"] = "linear"
    bags: PositiveInt = 10
    naive_bayes: bool = False

    @validator(mode="after")
    def _kernel_fits(self) -> Self:
        if self.kernel == "rbf" and self.kind == "logistic":
            raise ValueError("only an SVM takes a kernel")
        return self


class Forest(Member):
    kind: Literal["random-forest", "extra-trees"]
    refit: bool = True
    scale: Scale = "none"
    trees: PositiveInt = 200
    leaf: PositiveInt = 3


class Neural(Member):
    epochs: PositiveInt = 30
    rate: PositiveFloat = 2e-3
    batch: Annotated[int, Field(ge=4)] = 128
    patience: Annotated[int, Field(ge=0)] = 3
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    widths: tuple[PositiveInt, ...] = ()
    activation: Activation = "relu"
    batch_norm: bool = False


class Mlp(Neural):
    kind: Literal["mlp"]
    shape: Shape = "funnel"
    layers: Size = 2
    units: PositiveInt = 128


class Reading(Neural):
    """A network that reads the text itself."""

    balance: Literal["none", "weights", "duplicate"] = "none"
    units: PositiveInt = 128
    tokens: Annotated[int, Field(ge=8)] = 128


class OverWords(Reading):
    kind: Literal["cnn", "bilstm", "bigru"]
    vectors: Name
    batch: Annotated[int, Field(ge=4)] = 64
    epochs: PositiveInt = 10
    patience: Annotated[int, Field(ge=0)] = 2


class FineTuning(Reading):
    encoder: str | None = None
    head: Head = "pooled"
    epochs: PositiveInt = 3
    rate: PositiveFloat = 3e-5
    batch: Annotated[int, Field(ge=4)] = 32
    patience: Annotated[int, Field(ge=0)] = 0
    train_embeddings: bool = False
    frozen_layers: Annotated[int, Field(ge=0)] = 0


class Encoder(FineTuning):
    kind: Literal["encoder"]


class FineTuned(FineTuning):
    kind: Literal["fine-tuned"]


class Frozen(Spec):
    kind: Literal["frozen"]
    encoder: str | None = None


class Vectors(Spec):
    kind: Literal["vectors"]
    file: File | None = None
    encoder: str | None = None
    words: PositiveInt = 50_000
    width: PositiveInt = 128


class Tfidf(Spec):
    kind: Literal["tfidf"]
    characters: tuple[Size, ...] = ()
    words: tuple[Size, ...] = ()
    least: PositiveInt = 2
    keep: PositiveInt | None = None

    @validator(mode="after")
    def _has_terms(self) -> Self:
        if not self.characters + self.words:
            raise ValueError("give the n-gram sizes as characters, words or both")
        return self


class Ngrams(Spec):
    kind: Literal["ngrams"]
    bits: Annotated[int, Field(ge=8, le=22)] = 18
    characters: tuple[Size, ...] = (2, 3, 4, 5)


class Linguistic(Spec):
    kind: Literal["linguistic", "negation"]
    families: tuple[str, ...] = ()
    word_lists: tuple[File, ...] = ()


class Context(Spec):
    kind: Literal["context"]
    fields: tuple[str, ...] = ()


class Auxiliary(Spec):
    kind: Literal["auxiliary"]
    corpus: str
    features: tuple[Name, ...] = Field(min_length=1)
    rows: PositiveInt = 6000
    c: PositiveFloat = 0.01


class Inherited(Spec):
    """An output of the bundle that training goes on from."""

    kind: Literal["inherited"]


class Ensemble(Spec):
    kind: Literal["vote", "weighted-vote", "mean", "stack"]
    members: tuple[Name, ...] = ()
    without: tuple[Name, ...] = ()


AnyFeature = Tfidf | Ngrams | Linguistic | Context | Vectors | Frozen | FineTuned | Auxiliary | Inherited
AnyMember = Margin | Forest | Mlp | OverWords | Encoder
