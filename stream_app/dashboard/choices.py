"""The labels that a moderator may give a post."""

from dataclasses import dataclass
from math import isclose, isfinite

from models.manifest import Manifest, Task
from schemas.posts import Fields


@dataclass(frozen=True)
class Choices:
    task: Task
    labels: tuple[str, ...]
    clean: str = "none"
    """The multi-label answer when no label applies."""

    @classmethod
    def of(cls, item: Fields, manifest: Manifest) -> "Choices":
        """A post has the labels of the model that scored it, which need not be the one that the page has loaded."""
        probabilities = item.get("probabilities")
        if not probabilities or probabilities.keys() == set(manifest.labels):
            return cls(manifest.task, manifest.labels, manifest.clean_label)
        if len(probabilities) == 1:
            return cls("regression", tuple(probabilities))
        exclusive = item["label"] in probabilities and isclose(sum(probabilities.values()), 1, abs_tol=0.001)
        return cls("multiclass" if exclusive else "multilabel", tuple(probabilities))

    def spell(self, given: str) -> str | None:
        """The label as events spell it, or None if it is not one of the choices."""
        if self.task == "regression":
            try:
                return f"{float(given):g}" if isfinite(float(given)) else None
            except ValueError:
                return None
        if given in self.labels or (self.task == "multilabel" and given == self.clean):
            return given
        if self.task == "multilabel" and (named := set(given.split("+"))).issubset(self.labels):
            return "+".join(label for label in self.labels if label in named)
        return None
