"""Convert between NumPy and Arrow through their buffers.

Arrow's own converters import pandas if it is installed, which takes longer than a small job.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from tree2code.tree import BoolArray, IntArray

TEXT = pa.large_string()
type ByteArray = npt.NDArray[np.uint8]


def build_text_array(texts: Sequence[str]) -> pa.Array:
    joined = "".join(texts)
    lengths = map(len, texts if joined.isascii() else map(str.encode, texts))
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(lengths, np.int64, len(texts)), out=offsets[1:])
    return wrap_text_buffers(offsets, joined.encode())


def wrap_text_buffers(
    offsets: IntArray, content: ByteArray | bytes, is_valid: BoolArray | None = None
) -> pa.Array:
    buffers = [_pack_bits(is_valid), pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def get_text_buffers(texts: pa.Array) -> tuple[IntArray, ByteArray]:
    """Return the offsets, starting at 0, and the bytes that they index."""
    _, offset_buffer, content = texts.buffers()
    if not len(texts):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    used = np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), used


def convert_to_arrow(values: npt.NDArray[Any], is_valid: BoolArray | None = None) -> pa.Array:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    content = _pack_bits(values) if values.dtype == bool else pa.py_buffer(values)
    data_type = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(data_type, len(values), [_pack_bits(is_valid), content])


def convert_text_to_arrow(values: npt.NDArray[np.str_]) -> pa.Array:
    """Dictionary-encode the fixed-width bytes, so that only distinct values are converted."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))]
    array = pa.Array.from_buffers(pa.binary(values.itemsize), len(values), buffers)
    encoded = array.dictionary_encode()
    distinct = np.frombuffer(encoded.dictionary.buffers()[1], values.dtype, len(encoded.dictionary))
    dictionary = build_text_array(distinct.tolist())
    return pa.DictionaryArray.from_arrays(encoded.indices, dictionary, safe=False)


def convert_to_numpy(array: pa.Array, null_value: float = 0) -> npt.NDArray[Any]:
    """Convert an array of booleans, integers or doubles, replacing nulls with `null_value`."""
    validity, content = array.buffers()
    values: npt.NDArray[Any]
    if pa.types.is_boolean(array.type):
        values = _unpack_bits(content, array)
    else:
        dtype = np.dtype(str(array.type))
        values = np.frombuffer(content or b"", dtype, len(array), dtype.itemsize * array.offset)
    if array.null_count:
        return np.where(_unpack_bits(validity, array), values, values.dtype.type(null_value))
    return values


def _pack_bits(mask: BoolArray | None) -> pa.Buffer:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))


def _unpack_bits(bits: pa.Buffer, array: pa.Array) -> BoolArray:
    byte_offset, start = divmod(array.offset, 8)
    packed = np.frombuffer(bits or b"", np.uint8)[byte_offset:]
    return np.unpackbits(packed, count=start + len(array), bitorder="little")[start:].view(bool)
