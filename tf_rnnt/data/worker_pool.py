"""Worker processes that decode and augment audio. Threads would mostly wait for the GIL.

Not on loky: without psutil or `pgrep`, it hangs after a worker dies.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from logging.handlers import QueueHandler
from multiprocessing.context import SpawnContext, SpawnProcess
from queue import SimpleQueue
from types import ModuleType
from typing import Any, TypeVar

from tf_rnnt.errors import InputError

Result = TypeVar("Result")

_log_queue: SimpleQueue[logging.LogRecord] = SimpleQueue()  # used only in a worker


class WorkerPool:
    """Runs functions in `size` worker processes, or in the calling thread if `size` is 0.

    Workers are not forked, so they inherit none of TensorFlow's locks, and they do not import `__main__`.
    """

    def __init__(self, size: int = 0) -> None:
        self.size = size
        self._executor = ProcessPoolExecutor(size, _WorkerContext(), _initialize_worker) if size else None

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(*arguments)`, and emit its log records in this process."""
        if not self._executor:
            return function(*arguments)
        with _translate_worker_exit():
            result, records = self._executor.submit(_call_with_logs, function, *arguments).result()
        for record in records:
            logging.getLogger(record.name).handle(record)
        return result

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Yield `function(item)` for each item in order."""
        executor = self._executor
        with _translate_worker_exit():
            yield from executor.map(function, items, chunksize=256) if executor else map(function, items)

    def close(self) -> None:
        """Cancel the pending calls, and stop the workers."""
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


class _WorkerProcess(SpawnProcess):
    def start(self) -> None:
        # Spawning would rerun the user's script in the worker: its imports, and if unguarded its training.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _WorkerContext(SpawnContext):
    Process = _WorkerProcess


@contextmanager
def _translate_worker_exit() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        message = "a worker process that reads audio has died; if memory ran out, lower training.readers"
        raise InputError(message) from error


def _initialize_worker() -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent first finishes its step and saves
    logging.getLogger("tf_rnnt").addHandler(QueueHandler(_log_queue))
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _call_with_logs(function: Callable[..., Result], *arguments: Any) -> tuple[Result, list[Any]]:
    return function(*arguments), [_log_queue.get() for _ in range(_log_queue.qsize())]
