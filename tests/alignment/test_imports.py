import subprocess
import sys

import pytest

from tf_rnnt import alignment


def list_imported_modules(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_topology_imports_neither_numpy_nor_its_sibling_modules():
    modules = list_imported_modules("import tf_rnnt.alignment.topology")
    assert {name for name in modules if name.startswith("tf_rnnt.alignment.")} == {
        "tf_rnnt.alignment.topology"
    }
    assert "numpy" not in modules


def test_public_names_import_neither_tensorflow_nor_matplotlib():
    modules = list_imported_modules("from tf_rnnt.alignment import *")
    assert "tf_rnnt.alignment.drawing" in modules
    assert not {"tensorflow", "matplotlib"} & modules


def test_lazy_names_are_listed_and_unknown_names_raise():
    names = "TOPOLOGIES BestPath Occupancy best_path collapse count draw iterate log_probability occupancy"
    assert set(names.split()) == set(alignment.__all__) <= set(dir(alignment))
    with pytest.raises(AttributeError, match="no attribute 'viterbi'"):
        _ = alignment.viterbi
