import pytest

from tests.train import toy


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("corpus"))
