"""The pruned loss's band: a few label positions at each frame, around the probable alignments."""

import tensorflow as tf

from tf_rnnt.loss.lattice import Lattice
from tf_rnnt.loss.tracing import trace_once

# Slightly below 0.5, so that rounding cannot break the ties of a symmetric lattice inconsistently.
_MEDIAN_QUANTILE = 0.499


@trace_once
def choose_band(lattice: Lattice, label_posteriors: tf.Tensor, width: int) -> tf.Tensor:
    """Return a band [B, T, S] of up to `width` positions per frame, centred on the median alignment.

    `label_posteriors` is [B, T, U+1]. The median of a set of alignments is itself an alignment, so the band
    is non-decreasing and, in the monotonic topology, never rises faster than a path can.
    """
    size = tf.minimum(width, tf.shape(label_posteriors)[2])
    # The label positions at which the median alignment exits and enters each frame, [B, T].
    exits = tf.reduce_sum(tf.cast(tf.cumsum(label_posteriors, 1) > _MEDIAN_QUANTILE, tf.int32), 2)
    entries = tf.pad(exits[:, :-1], [[0, 0], [1, 0]])
    max_start = tf.maximum(lattice.label_lengths + 1 - size, 0)[:, None]
    starts = tf.clip_by_value((entries + exits + 2 - size) // 2, 0, tf.minimum(entries, max_start))
    return starts[:, :, None] + tf.range(size)


@trace_once
def build_band_mask(lattice: Lattice, band: tf.Tensor) -> tf.Tensor:
    """Return `band` [B, T, S] as a mask [B, T, U+1], widened where needed to contain a complete path."""
    _, frame_count, position_count = tf.unstack(tf.shape(lattice.node_mask))
    frames, positions, ends = tf.range(frame_count), tf.range(position_count), lattice.label_lengths[:, None]
    lower = tf.where(frames == 0, 0, tf.minimum(band[:, :, 0], ends))
    next_lower = tf.where(frames + 1 < lattice.logit_lengths[:, None], tf.roll(lower, -1, 1), ends)
    upper = tf.maximum(band[:, :, -1], next_lower)
    return lattice.node_mask & (lower[:, :, None] <= positions) & (positions <= upper[:, :, None])
