"""Errors that a user can act on. The command line prints them as one line, with no traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_TRAIN_PACKAGES = {
    "tensorflow",
    "filelock",
    "h5py",
    "safetensors",
    "huggingface_hub",
    "keras",
    "matplotlib",
    "sentencepiece",
    "tensorboard",
    "yaml",
}


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names it and the cause."""


class MissingExtraError(ImportError):
    """An optional package is needed and is not installed."""


@contextmanager
def require_train_extra(purpose: str) -> Iterator[None]:
    """Convert a failed import of a training package to a `MissingExtraError` that names `purpose`."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _TRAIN_PACKAGES:
            raise
        message = f'{purpose} needs {package}, from the "train" extra: pip install ".[train]"'
        raise MissingExtraError(message) from error


def format_list(names: Sequence[str], max_count: int = 5) -> str:
    """Join up to `max_count` of `names` for a message, such as "a, b and 3 more"."""
    omitted_count = len(names) - max_count
    return ", ".join(names[:max_count]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
