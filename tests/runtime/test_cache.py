"""The location of the cache directory."""

import pytest

from tf_rnnt.runtime.cache import get_cache_directory


@pytest.fixture(autouse=True)
def platform_cache(tmp_path, monkeypatch):
    """A platform whose convention is not `~/.cache`, as on macOS and Windows."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name, appauthor: tmp_path / "Caches" / name)


def test_a_new_cache_follows_the_platform_convention(tmp_path):
    assert get_cache_directory() == tmp_path / "Caches/tf-rnnt"


def test_an_existing_cache_is_still_used(tmp_path):
    (tmp_path / ".cache/tf-rnnt").mkdir(parents=True)
    assert get_cache_directory() == tmp_path / ".cache/tf-rnnt"


def test_xdg_cache_home_has_priority(tmp_path, monkeypatch):
    (tmp_path / ".cache/tf-rnnt").mkdir(parents=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "custom"))
    assert get_cache_directory() == tmp_path / "custom/tf-rnnt"
