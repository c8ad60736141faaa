"""Save and restore all the state that a run needs to resume exactly."""

import logging
import time
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tf_rnnt.errors import InputError
from tf_rnnt.files import write_atomically
from tf_rnnt.models import format_1
from tf_rnnt.models.fitting import get_inner_optimizer
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.models.weights import assign_variable, get_named_variables
from tf_rnnt.train.cluster import Cluster

MAX_SAVE_FRACTION = 0.05  # of a run's time, for saving after short epochs

log = logging.getLogger(__name__)


class Position(msgspec.Struct):
    """Training progress. Repairing a recording can change the batch count, so a step count is not enough."""

    epoch: int = 0
    batch: int = 0  # the next one
    skipped_steps: int = 0
    skipped_utterances: set[str] = set()


class Checkpoint:
    """The weights, optimizer state, dropout seeds and `Position`. Only the chief accesses `path`.

    `interval` is the time between saves, in seconds.
    """

    def __init__(self, path: Path, model: Transducer, cluster: Cluster, interval: float) -> None:
        self.position = Position()
        self._path, self._cluster, self._interval = path, cluster, interval
        self._saved_at, self._save_seconds = time.monotonic(), 0.0
        optimizer = model.optimizer
        variables = get_named_variables(model)
        self._variables = {f"model/{name}": variable for name, variable in variables.items()}
        self._variables["optimizer/iterations"] = get_inner_optimizer(optimizer).iterations
        for name, variable in variables.items():
            slots = get_inner_optimizer(optimizer).get_slots(variable) if variable.trainable else {}
            self._variables |= {f"optimizer/{slot}/{name}": value for slot, value in slots.items()}
        if optimizer is not get_inner_optimizer(optimizer):
            self._variables |= {"scale": optimizer.dynamic_scale, "scale.steps": optimizer.step_counter}

    def restore(self) -> None:
        """Load the file if it exists. The chief broadcasts it, so the workers need no shared disk."""
        if (position := self._cluster.run_on_chief(self._load_file)) is None:
            return
        self.position = msgspec.json.decode(position, type=Position)
        for variable in self._variables.values():
            variable.assign(self._cluster.broadcast(variable.numpy()))
        log.info("Resuming from batch %d of epoch %d.", self.position.batch + 1, self.position.epoch + 1)

    def is_due(self) -> bool:
        """Return whether `interval` has elapsed, or an epoch has ended and saving is cheap enough."""
        elapsed = time.monotonic() - self._saved_at
        is_epoch_end = not self.position.batch
        return elapsed >= self._interval or (
            is_epoch_end and elapsed * MAX_SAVE_FRACTION >= self._save_seconds
        )

    def save(self) -> None:
        """Write the file atomically. Does nothing on other workers than the chief."""
        if not self._cluster.is_chief:
            return
        start_time = time.monotonic()
        arrays: dict[str, Any] = {name: variable.numpy() for name, variable in self._variables.items()}
        arrays["position"] = np.frombuffer(msgspec.json.encode(self.position), np.uint8)
        # Not `save_weights`: it omits the seeds, and HDF5 has no checksums.
        with write_atomically(self._path) as temporary_path:
            np.savez(temporary_path, **arrays)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - start_time

    def _load_file(self) -> str | None:
        if not self._path.exists():
            return None
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                keys = format_1.get_checkpoint_keys(self._variables) if "model.0" in saved else {}
                for name, variable in self._variables.items():
                    if name in saved or not name.startswith("scale"):  # another GPU may not use loss scaling
                        assign_variable(name, variable, saved[keys.get(name, name)])
                return saved["position"].tobytes().decode()
        except (zipfile.BadZipFile, EOFError, KeyError, NotImplementedError, ValueError) as error:
            cause = "is damaged, or belongs to another model; delete it to restart training"
            raise InputError(f"{self._path}: {cause}") from error
