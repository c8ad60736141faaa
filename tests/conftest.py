import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # other pytest workers use the other cores
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The directory of real speech and sample files, which are not part of the project."""
    if "TF_RNNT_TEST_DATA" not in os.environ:
        pytest.skip("TF_RNNT_TEST_DATA does not name a directory of test data")
    return Path(os.environ["TF_RNNT_TEST_DATA"])


@pytest.fixture(scope="session")
def cli():
    """Return a function that runs `tf-rnnt` in a subprocess."""

    def run_command(*arguments, **options):
        command = [sys.executable, "-m", "tf_rnnt", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)

    return run_command
