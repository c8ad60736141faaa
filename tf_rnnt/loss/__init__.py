"""Transducer losses. They differ in how they score the lattice's arcs, and share one recursion."""

from tf_rnnt.loss.additive import additive_loss_and_band, additive_rnnt_loss
from tf_rnnt.loss.from_logits import rnnt_loss
from tf_rnnt.loss.joiner import fused_rnnt_loss, pruned_rnnt_loss
from tf_rnnt.loss.keras_loss import RNNTLoss

__all__ = [
    "RNNTLoss",
    "additive_loss_and_band",
    "additive_rnnt_loss",
    "fused_rnnt_loss",
    "pruned_rnnt_loss",
    "rnnt_loss",
]
