"""The heights of a height field, from its table, a .npy file or an image."""

import io
import warnings
from typing import Any

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import FileError, TorsorError
from torsor.core.files import path_text, read_bytes
from torsor.model.grids import MOST_HEIGHTS, checked_heights, refuse_too_many_heights
from torsor.model.shapes import HeightField

_MOST_BYTES = 8 * MOST_HEIGHTS + (1 << 20)
_WHITE = {"I;16": 65535, "I;16L": 65535, "I;16B": 65535, "I": 65535, "F": 1}  # by Pillow's mode, if finer than a byte


def read_heights(field: HeightField) -> Array:
    """In metres, with rows along x. The array may be shared, and must not be changed."""
    heights: Array = field.heights if field.file is None else _from_file(path_text(field.file))
    return heights if field.scale == 1 else checked_heights("heights times scale", heights * field.scale)


def _from_file(path: str) -> Array:
    data, what = read_bytes(path, limit=_MOST_BYTES), f"the height field {path}"
    try:
        table = _from_npy(data, what) if data.startswith(b"\x93NUMPY") else _from_image(data, what)
    except TorsorError:
        raise
    except Exception:  # NumPy and each of Pillow's decoders have their own errors for damaged data
        raise FileError(f"{what} is damaged, or is neither a .npy file of numbers nor an image") from None
    return checked_heights(what, table)


def _from_npy(data: bytes, what: str) -> Any:
    file = io.BytesIO(data)
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    shape, *_ = (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(file)
    if len(shape) != 2:
        raise FileError(f"{what} must hold a table with two axes, but its shape is {shape}")
    refuse_too_many_heights(what, *shape)
    return np.load(io.BytesIO(data), allow_pickle=False)


def _from_image(data: bytes, what: str) -> Any:
    """Seen from above, with x to the right and y up. One of floating-point numbers holds the heights themselves."""
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "TGA"))
        except Image.DecompressionBombError:
            raise FileError(f"{what} has more than the limit of {MOST_HEIGHTS:,} pixels; use a coarser one") from None
    refuse_too_many_heights(what, *image.size)
    white = _WHITE.get(image.mode)
    return (np.asarray(image if white else image.convert("L"), np.float64) / (white or 255))[::-1].T
