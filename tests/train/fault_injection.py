"""Toy runs with injected faults or a different device configuration. Each needs a separate process."""

import itertools
import json
import os
import resource
import signal
import sys
import threading

import tensorflow as tf

from tests.train import toy
from tf_rnnt.train import run
from tf_rnnt.train.checkpoint_callback import CheckpointCallback

FILE_EVENTS = ("open", "os.mkdir", "os.rename", "os.remove", "shutil.rmtree")


def train_with_kill(operation_index, delay, manifest, out, **options):
    """Send SIGKILL `delay` seconds after file operation number `operation_index` under `out` starts."""
    counter = itertools.count()

    def audit_hook(event, arguments):
        if event in FILE_EVENTS and str(out) in str(arguments[0]) and next(counter) == operation_index:
            timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
            timer.start()
            if not delay:
                timer.join()

    sys.addaudithook(audit_hook)
    toy.train(manifest, out, **options)


def signal_before_step(step, number):
    counter = itertools.count()
    CheckpointCallback.on_train_batch_begin = lambda *_, **__: (
        next(counter) == step and os.kill(os.getpid(), number)
    )


def train_with_signal(step, number, *arguments, **options):
    signal_before_step(step, number)
    toy.train(*arguments, **options)


def train_with_full_disk(step, *arguments, **options):
    """From `step` on, limit the size of files to less than that of a checkpoint."""
    counter, limits = itertools.count(), (20_000, resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    CheckpointCallback.on_train_batch_begin = lambda *_, **__: (
        next(counter) == step and resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    )
    toy.train(*arguments, **options)


def train_on_two_devices(*arguments, **options):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    toy.train(*arguments, **options)


def train_as_worker(index, addresses, *arguments, signal_at=None, audio_sample_size=200, **options):
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
    run.AUDIO_SAMPLE_SIZE = audio_sample_size
    if signal_at:
        signal_before_step(*signal_at)
    toy.train(*arguments, **options)
