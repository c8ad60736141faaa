"""The arcs of each kind of lattice. Losses, searches and alignments ask a `Topology` for them."""

from typing import Any, NamedTuple

from tf_rnnt.errors import InputError


class Topology(NamedTuple):
    """The arcs that leave a lattice node, each as its duration in frames, or None if there is no such arc."""

    name: str
    blank_frames: int | None  # emits nothing
    label_frames: int  # emits the next label
    repeat_frames: int | None = None  # continues the last label, so a blank must separate equal labels

    @property
    def has_blank(self) -> bool:
        return self.blank_frames is not None

    @property
    def label_takes_frame(self) -> bool:
        """Whether a label arc advances time. If not, a frame can emit any number of labels."""
        return self.label_frames > 0

    @property
    def merges_repeats(self) -> bool:
        return self.repeat_frames is not None

    @property
    def is_transducer(self) -> bool:
        """Whether each label is emitted once, so that a predictor can condition on the label history."""
        return not self.merges_repeats

    def count_steps(self, frame_count: Any, label_count: Any) -> Any:
        """Return the number of arcs on a path from node (0, 0) to node (`frame_count`, `label_count`).

        The arguments are ints, arrays or tensors. The loss and the alignments order their recursions by
        this count. It is the same for every such path, because each arc that advances time takes one frame.
        """
        return frame_count + (1 - self.label_frames) * label_count


HMM = Topology("hmm", blank_frames=None, label_frames=1, repeat_frames=1)
CTC = Topology("ctc", blank_frames=1, label_frames=1, repeat_frames=1)
RNNT = Topology("rnnt", blank_frames=1, label_frames=0)
MONOTONIC = Topology("monotonic", blank_frames=1, label_frames=1)
TOPOLOGIES = {topology.name: topology for topology in (HMM, CTC, RNNT, MONOTONIC)}


def get_topology(name: str) -> Topology:
    """Return the topology called `name`, or raise `InputError`."""
    if not isinstance(name, str) or name not in TOPOLOGIES:
        raise InputError(f"unknown topology {name!r}: choose from {', '.join(TOPOLOGIES)}")
    return TOPOLOGIES[name]
