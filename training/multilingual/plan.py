"""The keys of the `multilingual` recipe."""

from pydantic import BaseModel


class Descent(BaseModel, frozen=True, extra="forbid"):
    epochs: int
    batch: int
    rate: float
    averaged: bool = False


class Teachers(Descent, frozen=True):
    encoder: str
    count: int


class Student(Descent, frozen=True):
    layers: tuple[int, ...]
    inner: int
    """The units that each feed-forward block keeps."""


class WordNetwork(Descent, frozen=True):
    rows: int
    width: int
    channels: int


class Linear(BaseModel, frozen=True, extra="forbid"):
    bits: int
    penalty: float


class Budget(BaseModel, frozen=True, extra="forbid"):
    """The encoder's work under `balanced`, as a share of MiniLM-L12's over every post."""

    spanish: float
    mix: float


class Plan(BaseModel, frozen=True):
    encoder: str
    vocabulary: int
    fills: int
    variations: int
    """Of each training text, for the teachers to judge."""
    disguises: int
    """Of each training text: disguised, buried, or with an identity named."""
    window: int
    window_discount: float
    teachers: Teachers | None = None
    """Without them the student learns straight from the gold, which a CPU can manage."""
    student: Student
    words: WordNetwork
    linear: Linear
    budget: Budget
