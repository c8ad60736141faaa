"""The parameters and the mel filterbank of the log-mel front end. This module does not import TensorFlow."""

import numpy as np

from tf_rnnt.audio.samples import SAMPLE_RATE

HOP_SAMPLES = 160
WINDOW_SAMPLES = 400
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
LOG_EPSILON = 2.0**-24


def create_slaney_filters(bin_count: int) -> np.ndarray:
    """Return triangular filters of equal area, `[FFT_SIZE / 2 + 1, bin_count]`.

    The mel scale is linear up to 1 kHz and logarithmic above.
    """
    knee, log_step = 15.0, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bin_count + 2)
    edges = 1000 * np.where(mels < knee, mels / knee, np.exp((mels - knee) * log_step))
    low, center, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)[:, None]
    triangles = np.minimum((hertz - low) / (center - low), (high - hertz) / (high - center)).clip(0)
    return (triangles * 2 / (high - low)).astype(np.float32)
