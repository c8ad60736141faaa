import io
import tarfile
from functools import cache
from pathlib import Path

import pytest
import yaml

from tf_rnnt.importers.checkpoint import import_model

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def fixture_directory():
    return FIXTURES


@pytest.fixture(scope="session")
def import_fixture():
    """Import a fixture by file name. The model is cached, so tests must not modify it."""
    return cache(lambda name: import_model(FIXTURES / name))


@pytest.fixture
def write_altered_nemo(tmp_path):
    """Write the hybrid fixture as an uncompressed tar, with other settings or with edited members."""

    def write(settings=None, **edits):
        with tarfile.open(FIXTURES / "hybrid.nemo") as tar:
            members = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}
        tree = yaml.safe_load(members["./model_config.yaml"])
        for name, value in (settings or {}).items():
            *sections, key = name.split(".")
            section = tree
            for section_name in sections:
                section = section.setdefault(section_name, {})
            section[key] = value
        members["./model_config.yaml"] = yaml.safe_dump(tree).encode()

        with tarfile.open(tmp_path / "altered.nemo", "w") as tar:
            for name, content in members.items():
                edit = next((edits[keyword] for keyword in edits if keyword in name), bytes)
                if (content := edit(content)) is not None:
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        return tmp_path / "altered.nemo"

    return write
