"""Run in a separate process, since logical devices must be set before TensorFlow starts."""

import keras
import numpy as np
import tensorflow as tf

from tests.small_models import SPEECH, make_batch, make_small_model

SIGNATURE = tuple(
    tf.TensorSpec([None] * rank, dtype)
    for rank, dtype in [(2, "float32"), (1, "int32"), (2, "int32"), (1, "int32")]
)
NO_AUGMENTATION = {"warp": 0, "equalizer_db": 0, "frequency_masks": 0, "time_masks_per_second": 0}
# Uneven shards, and then a batch that leaves one replica empty.
BATCHES = [
    make_batch([SPEECH[:9_000], SPEECH[9_000:25_000], SPEECH[:4_000]], [[1, 2], [1, 4, 1, 3], [2]]),
    make_batch([SPEECH[30_000:42_000]], [[3, 2]]),
]


def train_model(strategy):
    dataset = tf.data.Dataset.from_generator(lambda: BATCHES, output_signature=SIGNATURE)
    with strategy.scope():
        model = make_small_model({"augment": NO_AUGMENTATION, "training.clip_norm": 0.5})
        model.compile(keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=0.5))
    history = model.fit(dataset, validation_data=dataset, epochs=2, verbose=0).history
    return [history["loss"], history["val_loss"], *model.get_weights()]


(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for distributed, single in zip(train_model(mirrored), train_model(tf.distribute.get_strategy()), strict=True):
    np.testing.assert_allclose(distributed, single, rtol=1e-4, atol=1e-5)
