import io
import itertools
import sys

import numpy as np
import pytest

from tf_rnnt.alignment import TOPOLOGIES, draw, iterate, occupancy
from tf_rnnt.alignment.lattice import Lattice
from tf_rnnt.alignment.layout import Layout
from tf_rnnt.errors import InputError, MissingExtraError


def get_drawn_path(figure):
    return figure.axes[0].lines[-1].get_xydata().tolist()


def get_tick_labels(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


@pytest.mark.parametrize(
    ("topology", "alignment", "emitted_at", "nodes"),
    [
        ("hmm", "hhi", [0, 2], [[0, 0], [1, 0], [2, 1]]),
        ("ctc", "h_i", [0, 2], [[0, 1], [1, 2], [2, 3]]),
        ("rnnt", "_hi__", [1, 1], [[0, 0], [1, 0], [1, 1], [1, 2], [2, 2], [3, 2]]),
        ("monotonic", "h_i", [0, 2], [[0, 0], [1, 1], [2, 1], [3, 2]]),
    ],
)
def test_a_path_is_drawn_through_its_nodes(topology, alignment, emitted_at, nodes):
    assert get_drawn_path(draw("hi", 3, topology, alignment=alignment)) == nodes
    assert get_drawn_path(draw("hi", 3, topology, emitted_at=emitted_at)) == nodes


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("labels", ["", "cat", "see"])
def test_arcs_and_heatmap_match_the_enumerated_alignments(labels, topology):
    lattice = Lattice(labels, 5, topology)
    layout = Layout(lattice)
    paths = [
        layout.get_path_points(lattice.parse_alignment(path, None)) for path in iterate(labels, 5, topology)
    ]
    nodes, arcs = layout.find_nodes_and_arcs()
    assert {tuple(node) for node in nodes} == {tuple(node) for path in paths for node in path}
    assert {tuple(arc.flat) for arc in arcs} == {
        (*a, *b) for path in paths for a, b in itertools.pairwise(path)
    }
    if paths:
        visits = np.zeros((layout.row_count, layout.column_count))
        for path in paths:
            visits[path[:, 1], path[:, 0]] += 1 / len(paths)
        uniform = np.zeros((5, len(labels) + 1, 6) if lattice.topology.is_transducer else (5, 6))
        heatmap = layout.compute_node_occupancy(occupancy(labels, uniform, topology, vocabulary="_acest"))
        np.testing.assert_allclose(heatmap, visits[:, :5], atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_lattice_without_frames_or_labels_has_only_its_end_node(topology):
    figure = draw("", 0, topology, emitted_at=[])
    figure.savefig(io.BytesIO())
    assert get_drawn_path(figure) == ([[0, 0]] if topology in ("rnnt", "monotonic") else [])
    assert get_tick_labels(figure) == (["∅"] if topology == "ctc" else [])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_lattice_without_alignments_has_labels_but_no_nodes_or_arcs(topology):
    figure = draw("cat", 0, topology)
    figure.savefig(io.BytesIO())
    assert [len(line.get_xydata()) for line in figure.axes[0].lines] == [0, 0]
    assert get_tick_labels(figure)[:3] == ["c", "a", "t"]


@pytest.mark.parametrize("frame_count", [6, 60])
def test_occupancies_are_drawn_as_a_heatmap(frame_count):
    posteriors = occupancy([1, 2], np.zeros((frame_count, 3)), "hmm")
    figure = draw([1, 2], frame_count, "hmm", occupancy=posteriors)
    figure.savefig(io.BytesIO())
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), posteriors.label.T)


def test_labels_are_never_mathtext():
    labels = [r"$\nonsense{$", "_", " "]
    figure = draw(labels, 4, "rnnt", emitted_at=[0, 1, 1])
    figure.savefig(io.BytesIO())
    assert get_tick_labels(figure) == [r"$\nonsense{$", "_", "␣"]


def test_ten_minute_lattice_has_one_line_and_excerpt_ticks():
    text = "boats came " * 819
    figure = draw(text, 15_000, "rnnt", emitted_at=np.arange(len(text)) * 3 // 2, frame_seconds=0.04)
    figure.savefig(io.BytesIO())
    assert len(figure.axes[0].lines) == 1
    assert get_drawn_path(figure)[-1] == [15_000, len(text)]
    assert 30 <= len(get_tick_labels(figure)) <= 40
    assert all(name.startswith(("boats", "came")) for name in get_tick_labels(figure))


@pytest.mark.parametrize(
    ("topology", "options", "message"),
    [
        ("ctc", {"alignment": "ih_"}, "is not an alignment of"),
        ("ctc", {"alignment": "hi"}, "is not an alignment of"),
        ("rnnt", {"alignment": "___hi"}, "is not an alignment of"),
        ("rnnt", {"emitted_at": [2, 1]}, "no alignment of"),
        ("rnnt", {"emitted_at": [0, 3]}, "no alignment of"),
        ("monotonic", {"emitted_at": [1, 1]}, "no alignment of"),
        ("hmm", {"emitted_at": [1, 2]}, "no alignment of"),
        ("rnnt", {"emitted_at": [0]}, r"must be 2 integer frame indices; got \[0\]"),
        ("rnnt", {"emitted_at": [0.2, 0.4]}, "integer frame indices"),
        ("ctc", {"alignment": "hi_", "emitted_at": [0, 1]}, "not both"),
        ("rnnt", {"occupancy": np.zeros((3, 3))}, "pair of arrays"),
        ("rnnt", {"frame_seconds": 0}, "frame_seconds"),
    ],
)
def test_invalid_arguments_raise(topology, options, message):
    with pytest.raises(InputError, match=message):
        draw("hi", 3, topology, **options)


def test_drawing_without_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(MissingExtraError, match="train"):
        draw("cat", 6, "ctc")
