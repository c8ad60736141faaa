"""Read a PyTorch state dictionary into NumPy, without PyTorch."""

import io
import math
import pickle
import zipfile
from collections import OrderedDict
from typing import IO, Any

import ml_dtypes
import numpy as np

from tf_rnnt.errors import InputError

STORAGE_TYPES = {
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "DoubleStorage": np.float64,
    "LongStorage": np.int64,
}


def read_state_dict(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Read what `torch.save` wrote: a zip of one pickle and the buffer storages to which it refers."""
    try:
        with zipfile.ZipFile(file) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise InputError("the weights are compressed, which PyTorch never does")
            # In stored order, because seeking backwards in an enclosing gzip stream is very slow.
            records = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
        state = _TensorUnpickler(records).load()
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"the weights are damaged, or not a PyTorch checkpoint ({error!r})") from error
    if not isinstance(state, dict) or not all(isinstance(value, np.ndarray) for value in state.values()):
        raise InputError("the weights are not a plain dictionary of tensors")
    # Tied weights share a storage, so the tensors may be somewhat larger than the file.
    tensor_bytes = sum(tensor.nbytes for tensor in state.values())
    stored_bytes = sum(map(len, records.values()))
    if tensor_bytes > 2 * stored_bytes:
        raise InputError(f"the tensors declare {tensor_bytes:,} bytes, but only {stored_bytes:,} are stored")
    return {str(name): value for name, value in state.items()}


class _TensorUnpickler(pickle.Unpickler):
    """A restricted unpickler, which can construct only dictionaries and arrays."""

    def __init__(self, records: dict[str, bytes]) -> None:
        super().__init__(io.BytesIO(records["data.pkl"]))
        if records.get("byteorder", b"little") != b"little":
            raise InputError("big-endian weights are not supported")
        self._records = records

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return _rebuild_tensor
        if module == "torch" and name in STORAGE_TYPES:
            return name
        raise InputError(f"the weights' pickle imports {module}.{name}; only plain tensors are read")

    def persistent_load(self, reference: Any) -> np.ndarray:
        _, storage_type, key, _device, count = reference
        return np.frombuffer(self._records[f"data/{key}"], STORAGE_TYPES[storage_type], count)


def _rebuild_tensor(storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *_: object) -> np.ndarray:
    if math.prod(shape) > storage.size:
        raise ValueError("a tensor is larger than its storage")
    # Unlike as_strided, this constructor checks that the view lies within the buffer.
    byte_offset, *byte_strides = (count * storage.itemsize for count in (offset, *strides))
    return np.ndarray(shape, storage.dtype, storage.view(np.uint8), byte_offset, byte_strides)
