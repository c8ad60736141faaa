import doctest

import pytest

from tf_rnnt import alignment
from tf_rnnt.alignment import counting, drawing, scoring


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("module", [alignment, counting, drawing, scoring])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
