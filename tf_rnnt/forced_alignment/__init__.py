"""Forced alignment: word timestamps for a known transcript, in time and memory linear in its duration."""

from tf_rnnt.forced_alignment.aligner import AlignedText, align

__all__ = ["AlignedText", "align"]
