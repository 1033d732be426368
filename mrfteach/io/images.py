"""Read a picture file as a viewer would show it."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .._runtime import checks
from .text import FilePath, check_path


def read_image(path: FilePath, *, max_side: int | None = None) -> NDArray[Any]:
    """A picture as (H, W) gray or (H, W, 3) RGB: uint8, or uint16 or float32 where a gray file is that deep.

    A phone's rotation is applied, and what is transparent becomes white. A picture with a side above `max_side` is
    scaled down to fit. Files of more than 2²⁷ (134 million) pixels are refused.

    >>> import mrfteach as mt
    >>> read_image(mt.datasets.FOLDER / "coffee.png", max_side=60).shape
    (40, 60, 3)
    """
    return read_scaled(path, max_side)[0]


def read_scaled(path: FilePath, max_side: int | None) -> tuple[NDArray[Any], tuple[int, int]]:
    """What `read_image` gives, and the rows and columns that it had before it was scaled down."""
    longest = None if max_side is None else checks.integer("max_side", max_side, 1)
    with (
        check_path(path).open("rb") as file,
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        try:
            stored = Image.open(file)
            checks.size("its pixels", stored.width * stored.height, checks.MAX_PIXELS)
            width, height = stored.size
            if longest:  # a camera's JPEG can be decoded at a half to an eighth of its size, far faster
                stored.draft(None, (2 * max(longest, 500),) * 2)
            picture = _flattened(ImageOps.exif_transpose(stored))
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture in a format that Pillow reads; save it as PNG or JPEG") from None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path} cannot be read as a picture: {error}") from None
    pixels, whole = _pixels(picture), (height, width) if picture.size == stored.size else (width, height)
    return shrink(pixels, longest) if longest else pixels, whole


def shrink(pixels: NDArray[Any], max_side: int) -> NDArray[Any]:
    """Scale what `read_image` gave down, if need be, so that no side is above `max_side`."""
    picture = _flattened(Image.fromarray(pixels))
    picture.thumbnail((max_side, max_side), Image.Resampling.BICUBIC)
    return _pixels(picture)


def _pixels(picture: Image.Image) -> NDArray[Any]:
    pixels = np.array(picture)
    return pixels.clip(0, 2**16 - 1).astype(np.uint16) if picture.mode == "I" else pixels


def _flattened(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):
        return picture.convert("I")  # Pillow clips deep gray at 255 on the way to any 8-bit mode
    if picture.mode == "F":
        return picture
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert(mode)
