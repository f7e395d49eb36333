import pytest
from threadpoolctl import threadpool_limits

from tests.toolkit.invented import tiny_encoder


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """These models are so small that threads only wait for each other."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("xlm-roberta"), "xlm-roberta")


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("bert"), "bert")
