"""Run `transcribe` over files or a live source. An interrupt still outputs the partial text."""

import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from tf_rnnt.audio import sources
from tf_rnnt.audio.containers import StandardInput
from tf_rnnt.audio.reading import EACH_CHANNEL, Channel, Recording, read_stated_duration
from tf_rnnt.audio.timeline import Damage, describe_damage
from tf_rnnt.cli.channel_streams import ChannelStreams
from tf_rnnt.cli.display import ProgressBar, render_results, show_live, show_warning
from tf_rnnt.cli.options import STDIN_NAME
from tf_rnnt.errors import InputError
from tf_rnnt.files import write_atomically
from tf_rnnt.recognizer import Recognizer
from tf_rnnt.runtime.result import Result

FAILED, INTERRUPTED = 1, 130  # exit statuses

Targets = dict[str, Path]  # the output path of each input file


class TranscriptionOptions(NamedTuple):
    output_format: str
    nbest: int
    audio_track: int | None
    channel: Channel
    overwrite: bool


class Transcription:
    """Each `run` method returns an exit status, which is not 0 if any audio or output was lost."""

    def __init__(self, recognizer: Recognizer, options: TranscriptionOptions) -> None:
        self._recognizer, self._options = recognizer, options
        self._by_channel = options.channel == EACH_CHANNEL
        self._stop = threading.Event()

    def run_files(self, files: Sequence[str], targets: Targets, jobs: int) -> int:
        """Transcribe `files` on `jobs` threads, and output in order. An interrupted file gets no target."""
        progress, status = ProgressBar(len(files)), 0
        with ThreadPoolExecutor(jobs) as pool, self._handle_interrupts():
            futures = deque(pool.submit(self._transcribe_file, file, targets, progress) for file in files)
            for file in files:
                while wait([futures[0]], sources.POLL_SECONDS).not_done:
                    pass  # on Windows, Ctrl-C cannot interrupt a wait
                try:
                    output, messages = futures.popleft().result()
                except InputError as error:
                    output, messages = "", [f"Error: {error}"]
                if output and self._options.output_format == "text" and len(files) > 1:
                    output = "".join(f"{file}\t{line}\n" for line in output[:-1].split("\n"))
                if output:
                    progress.echo(output)
                for message in messages:
                    progress.echo(message + "\n", err=True)
                    status = FAILED
            progress.close()
            if self._stop.is_set():
                click.echo("Interrupted: the text is incomplete.", err=True)
                return INTERRUPTED
        return status

    def run_live(self, file: str | None) -> int:
        """Transcribe `file` incrementally, or with None the microphone, for which Ctrl-C exits normally."""
        name, is_text, reported_count = file or "microphone", self._options.output_format == "text", 0
        streams = ChannelStreams(lambda: self._recognizer.stream(name=name))
        damage: list[Damage] = []
        if file:
            blocks, damage = self._open_source(file)
        else:
            blocks = sources.read_microphone(self._stop, damage.append)

        def show_results(results: list[Result]) -> None:
            nonlocal reported_count
            if unreported := damage[reported_count:]:
                reported_count += len(unreported)
                show_warning(f"{name}: {describe_damage(unreported)}")
            show_live(results, is_text, self._by_channel)

        with self._handle_interrupts():
            try:
                for index, block in enumerate(blocks):
                    if not file and not index:
                        click.echo("Listening. Ctrl-C ends.", err=True)
                    show_results(streams.accept(block))
            finally:  # live audio from before an error cannot be read again
                show_results(results := streams.finish())
                if not is_text and results[0].duration:
                    click.echo(self._render_results(results, name, damage), nl=False)
            return INTERRUPTED if file and self._stop.is_set() else FAILED if damage else 0

    def _transcribe_file(self, file: str, targets: Targets, progress: ProgressBar) -> tuple[str, list[str]]:
        """Return the text for standard output, and the warnings and errors."""
        if self._stop.is_set():
            return "", []
        seconds, fraction = read_stated_duration(Path(file)) if progress.is_shown else None, 0.0
        streams = ChannelStreams(lambda: self._recognizer.stream(live=False, name=file))
        try:
            blocks, damage = self._open_source(file)
            for block in blocks:
                position = streams.accept(block)[0].duration
                if seconds:
                    progress.advance(min(position / seconds, 1) - fraction)
                    fraction = min(position / seconds, 1)
        finally:
            progress.advance(1 - fraction)
        is_complete, output = not self._stop.is_set(), self._render_results(streams.finish(), file, damage)
        messages = [f"Warning: {file}: {describe_damage(damage)}; the rest is transcribed"] if damage else []
        if not ((target := targets.get(file)) and is_complete):
            return output, messages
        try:
            with write_atomically(target, overwrite=self._options.overwrite) as temporary_path:
                temporary_path.write_text(output, encoding="utf-8", errors="surrogateescape")
        except (InputError, OSError) as error:
            cause = f"{target}: {error.strerror}" if isinstance(error, OSError) else error
            return output, [*messages, f"Error: {cause}; the result is on standard output instead"]
        return "", messages

    def _open_source(self, file: str) -> tuple[Iterator[np.ndarray], list[Damage]]:
        """Return the blocks of `file`, which end on Ctrl-C, and the list that reading them adds damage to."""
        if file == STDIN_NAME and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("standard input: pipe audio into it, or use --mic")
        source = StandardInput() if file == STDIN_NAME else file
        recording = Recording(source, track=self._options.audio_track, channel=self._options.channel)
        if file == STDIN_NAME:
            return sources.read_in_background(recording.blocks, self._stop), recording.damage
        return takewhile(lambda _: not self._stop.is_set(), recording.blocks), recording.damage

    def _render_results(self, results: list[Result], name: str, damage: list[Damage]) -> str:
        for result in results:
            result.damage = damage
        options = self._options
        return render_results(results, options.output_format, name, options.nbest, self._by_channel)

    @contextmanager
    def _handle_interrupts(self) -> Iterator[None]:
        """Make Ctrl-C set a stop flag, since an exception could corrupt a search. A later Ctrl-C exits."""
        request_time = math.inf

        def request_stop(*_: object) -> None:
            nonlocal request_time
            request_time = min(request_time, time.monotonic())
            self._stop.set()
            if time.monotonic() - request_time > 1:  # wrappers such as `timeout` deliver one SIGINT twice
                os._exit(INTERRUPTED)

        previous_handler = signal.signal(signal.SIGINT, request_stop)
        try:
            yield
        finally:
            self._stop.set()  # after an error too, or the other files would still be transcribed
            signal.signal(signal.SIGINT, previous_handler if request_time == math.inf else signal.SIG_IGN)
