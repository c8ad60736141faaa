"""The validated audio of a training corpus, cached in memory if it fits."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from tf_rnnt.audio.reading import SAMPLE_RATE, read_stated_duration
from tf_rnnt.data.corpus import InvalidUtteranceError, Utterance, raise_errors
from tf_rnnt.data.corpus.utterance import MAX_AUDIO_SECONDS, MAX_REPORTED_ERRORS, MIN_AUDIO_SECONDS
from tf_rnnt.data.worker_pool import WorkerPool

CACHE_BYTES = 2**30


class Recordings:
    """Decodes `utterances` in advance, so that an invalid one stops a run before training starts.

    Indexing returns 16 kHz samples `[N]`, and `lengths` has each N.

    skip: omit invalid utterances from `utterances`, and count them in `skipped` and in a warning.
    sample_size: decode only about this many now, and any whose stated duration is out of range. The other
        `lengths` come from the listing or the file header, and indexing may raise `InvalidUtteranceError`.
    pool: worker processes that read the file headers.
    """

    frame_shape: tuple[int, ...] = ()

    def __init__(
        self,
        utterances: Sequence[Utterance],
        skip: bool = False,
        sample_size: int | None = None,
        pool: WorkerPool | None = None,
    ) -> None:
        self.utterances, self.skipped = utterances, 0
        self._cache: dict[int, np.ndarray] = {}
        seconds = np.zeros(len(utterances))
        if sample_size and len(utterances) >= 2 * sample_size:
            seconds[:] = _read_stated_durations(utterances, pool or WorkerPool())
            seconds[:: len(utterances) // sample_size] = 0
            # Also decode the first with no listed duration, in case the sample misses all of those.
            seconds[next((index for index, item in enumerate(utterances) if item.duration is None), 0)] = 0
        self.lengths = np.round(seconds * SAMPLE_RATE).astype(np.int64)
        self._validated = np.flatnonzero(
            (seconds < MIN_AUDIO_SECONDS) | (seconds > MAX_AUDIO_SECONDS)
        ).tolist()

        errors, free_bytes = {}, CACHE_BYTES - 4 * int(self.lengths.sum())
        for index in tqdm(self._validated, "Reading audio", leave=False, disable=None):
            try:
                samples = utterances[index].read_samples()
            except InvalidUtteranceError as error:
                errors[index] = error.drop_traceback()
                if not skip and len(errors) > MAX_REPORTED_ERRORS:  # all may be invalid, as with times in ms
                    break
                continue
            self.lengths[index] = len(samples)
            free_bytes -= samples.nbytes
            if free_bytes >= 0:
                self._cache[index] = samples
        self._is_cacheable = free_bytes >= 0
        self.reject_invalid(errors, skip)

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: int) -> np.ndarray:
        if (samples := self._cache.get(index)) is None:
            samples = self.utterances[index].read_samples()
            if self._is_cacheable:
                self._cache[index] = samples
        return samples

    def reject_invalid(self, errors: dict[int, InvalidUtteranceError], skip: bool) -> None:
        """Raise `errors`, keyed by index. With `skip`, remove their utterances, unless none would remain."""
        raise_errors(list(errors.values()), skip and len(errors) < len(self))
        if not errors:
            return
        kept = [index for index in range(len(self)) if index not in errors]
        remap = {old: new for new, old in enumerate(kept)}
        self.utterances, self.lengths = [self.utterances[old] for old in kept], self.lengths[kept]
        self._cache = {remap[old]: samples for old, samples in self._cache.items() if old in remap}
        self._validated = [remap[old] for old in self._validated if old in remap]
        self.skipped += len(errors)

    def sample(self, seconds: float = 300) -> list[np.ndarray]:
        """Return about `seconds` of audio, evenly spaced over the corpus, for `Transducer.adapt`."""
        stride = max(1, int(self.lengths[self._validated].sum() / (seconds * SAMPLE_RATE)))
        return [self[index] for index in self._validated[::stride]]


def _read_stated_durations(utterances: Sequence[Utterance], pool: WorkerPool) -> list[float]:
    """Return each duration in seconds from the listing or the file header, or at most 0 if unknown."""
    files = [utterance.audio for utterance in utterances if utterance.duration is None]
    durations = pool.map(read_stated_duration, files)
    headers = iter(tqdm(durations, "Reading headers", len(files), leave=False, disable=None))
    return [
        (next(headers) or 0) - (item.offset or 0) if item.duration is None else item.duration
        for item in utterances
    ]
