"""Each half of Tamiz without the other: `no-model` is the worker, and `fast-model` the classifier in the peers' loop.

Both take their settings from the environment, as `tamiz worker` does.
"""

import sys
from collections.abc import Sequence

import numpy as np

from benchmarks.speed.peers.loops import on_pipes
from models.batch import Context
from models.bundle import open_bundle
from models.classifier import Classifier, Verdicts
from models.options import ModelOptions
from stream_app.commands.worker import Settings
from stream_app.worker.service import run_worker


class NoModel(Classifier):
    """Flags every tenth post, so that routing has its usual work."""

    def __init__(self, options: ModelOptions) -> None:
        self.manifest = open_bundle(options.model).manifest
        self.device, self.uses_context = "cpu", False

    def classify(self, texts: Sequence[str], contexts: Sequence[Context] | None = None, shed: bool = False) -> Verdicts:
        count, manifest = len(texts), self.manifest
        labels, actions = [manifest.clean_label] * count, ["allow"] * count
        flagged = len(labels[::10])
        labels[::10], actions[::10] = [manifest.offensive[0]] * flagged, ["flag"] * flagged
        probabilities = np.full((count, len(manifest.labels)), 0.12345)
        stages = ["fast"] * count
        return Verdicts(labels, probabilities, probabilities[:, 0], actions, stages, [None] * count, [False] * count)


def main(half: str) -> None:
    settings = Settings()
    if half == "no-model":
        run_worker(settings, NoModel)
    else:
        classifier = Classifier(settings.model_copy(update={"profile": "fast"}))
        on_pipes(lambda texts: classifier.classify(texts).probabilities)


if __name__ == "__main__":
    main(sys.argv[1])
