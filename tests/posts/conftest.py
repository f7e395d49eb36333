import os

import pytest

from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.pipeline import Pipeline


@pytest.fixture(scope="session")
def classifier(tiny_bundle):
    return Classifier(ModelOptions(model=tiny_bundle, threads=1, device="cpu"))


@pytest.fixture(scope="session")
def pipeline(classifier):
    return Pipeline(classifier)


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TAMIZ_")]:
        monkeypatch.delenv(name)
