from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.fixtures.bundles", "tests.fixtures.kafka"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the corpora and the platforms' real payloads."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the corpora and payloads are not beside this checkout")
    return folder
