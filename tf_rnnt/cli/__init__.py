"""The `tf-rnnt` command. Subcommands import their dependencies lazily, to keep start-up fast."""

import faulthandler
import io
import logging
import os
import sys
from typing import Any

import click

from tf_rnnt.cli.align import align
from tf_rnnt.cli.check import check
from tf_rnnt.cli.evaluate import evaluate
from tf_rnnt.cli.export import export
from tf_rnnt.cli.import_ import import_
from tf_rnnt.cli.lm import lm
from tf_rnnt.cli.quickstart import quickstart
from tf_rnnt.cli.train import train
from tf_rnnt.cli.transcribe import transcribe
from tf_rnnt.errors import InputError, MissingExtraError, require_train_extra


class _CommandGroup(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with require_train_extra("This command"):
                return super().invoke(context)
        except BrokenPipeError:  # click exits silently on it
            raise
        except (InputError, MissingExtraError, OSError) as error:
            raise click.ClickException(str(error)) from error


class _ClosedOutput(io.TextIOBase):
    """Raises on write. Python discards writes to a closed standard output, and the command would succeed."""

    def write(self, text: str) -> int:
        raise InputError("standard output is closed, so the result cannot be written")


@click.group(
    cls=_CommandGroup, commands=[quickstart, check, train, import_, export, transcribe, evaluate, align, lm]
)
@click.version_option(package_name="tf-rnnt")
def commands() -> None:
    """Streaming speech recognition: train with Keras, recognise offline with TFLite.

    Example: tf-rnnt transcribe --model an4 numbers.wav

    Set TF_RNNT_VERBOSE=1 to see the logs of TensorFlow and TFLite.
    """


def main(arguments: list[str] | None = None) -> None:
    """Configure the standard streams and logging, and run `arguments`, or by default `sys.argv`."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass  # a closed standard descriptor would otherwise go to the next file that is opened
    os.close(descriptor)
    if not os.environ.get("TF_RNNT_VERBOSE") or sys.stderr is None:
        _silence_libraries()
    if sys.stdout is None:
        sys.stdout = _ClosedOutput()  # type: ignore[assignment]
    else:
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    log = logging.getLogger("tf_rnnt")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        commands(arguments, "tf-rnnt")
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # the command has reported it, and Python would report it again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _silence_libraries() -> None:
    """Redirect descriptor 2, where native code logs, to the null device, and keep `sys.stderr` working."""
    sys.stderr = os.fdopen(
        os.dup(2), "w", buffering=1, encoding=getattr(sys.stderr, "encoding", None), errors="backslashreplace"
    )
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    faulthandler.enable()  # a native crash still prints a traceback
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
