"""Run `fit` from the checkpoint's position to the last epoch."""

import logging
import os
from pathlib import Path

import keras

from tf_rnnt.errors import InputError
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.train.callbacks import AveragedWeights, ProgressCallback, ValidationWER
from tf_rnnt.train.checkpoint import Checkpoint
from tf_rnnt.train.checkpoint_callback import DIVERGENCE_MESSAGE, CheckpointCallback
from tf_rnnt.train.cluster import Cluster
from tf_rnnt.train.distributed_input import BatchReadError, DistributedInput
from tf_rnnt.train.run_directory import CHECKPOINT_FILE, LOG_DIRECTORY

log = logging.getLogger(__name__)


def run_training_loop(
    model: Transducer, train: DistributedInput, valid: DistributedInput | None, cluster: Cluster, out: Path
) -> set[str]:
    """Train `model` on `train`, with checkpoints and logs in the directory `out`.

    Leaves the averaged weights in `model`. Returns the error messages of the skipped utterances.
    """
    settings, steps = model.config.training, len(train.batches)
    checkpoint = Checkpoint(out / CHECKPOINT_FILE, model, cluster, settings.checkpoint_seconds)
    checkpoint.restore()
    position = checkpoint.position
    if position.batch >= steps:  # a repaired corpus can have fewer batches
        position.epoch, position.batch = position.epoch + 1, 0
    for source in filter(None, (train, valid)):
        source.batches.skipped = position.skipped_utterances

    checkpointing, averaging = CheckpointCallback(checkpoint, steps, cluster), AveragedWeights()
    callbacks: list[keras.callbacks.Callback] = [checkpointing, averaging]
    if cluster.is_chief:
        if valid:  # it must run while the averaged weights are swapped in
            callbacks.insert(1, ValidationWER(valid.create_local_dataset(settings.accumulation_steps)))
        progress = ProgressCallback(steps * settings.epochs, steps * position.epoch + position.batch)
        try:  # TensorFlow takes UTF-8 under any locale
            callbacks.append(keras.callbacks.TensorBoard(os.fsencode(out / LOG_DIRECTORY).decode()))
        except UnicodeDecodeError:
            log.warning("%s: TensorBoard's logs are disabled, since the path is not in UTF-8", out)
        callbacks.append(progress)

    try:
        while position.epoch < settings.epochs:  # the rest of an interrupted epoch needs a separate `fit`
            with train.unwrap_errors(), (valid or train).unwrap_errors():
                model.fit(
                    train.create_distributed_dataset(steps * position.epoch + position.batch),
                    initial_epoch=position.epoch,
                    epochs=position.epoch + 1 if position.batch else settings.epochs,
                    steps_per_epoch=steps - position.batch,
                    validation_data=valid and valid.create_distributed_dataset(0),
                    validation_steps=valid and len(valid.batches),
                    validation_freq=settings.validate_every,
                    callbacks=callbacks,
                    shuffle=False,
                    verbose=0,
                )
    except BatchReadError:
        averaging.restore_weights()
        checkpointing.save()
        checkpointing.stop_if_signalled()  # a signal to the process group also kills the workers
        raise
    finally:
        checkpointing.restore_signal_handlers()

    total_steps = steps * settings.epochs
    if 2 * position.skipped_steps > total_steps:
        raise InputError(f"{position.skipped_steps} of {total_steps} steps {DIVERGENCE_MESSAGE}")
    if position.skipped_steps:
        log.warning("Steps skipped for a non-finite loss: %d of %d", position.skipped_steps, total_steps)
    model.optimizer.finalize_variable_values(model.trainable_weights)
    return set().union(*cluster.all_gather(list(position.skipped_utterances)))
