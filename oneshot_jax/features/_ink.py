"""Makes small squares of images of any size. Ink on plain paper is centred, and given one size."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .._core import evenly_spaced, progress
from ..data import rgb

_LARGEST, _IMAGES_TO_TELL = 256, 200
# A pixel within this of the paper's colour is paper, and one within twice this of grey is grey.
_TOLERANCE = 24
# The square's side, over the ink's root mean square distance from its centre.
_SIDE_A_RADIUS = 3.6
# Fainter marks, such as specks and shadows, do not move the square.
_FAINTEST = 0.25


class Look(NamedTuple):
    """What the training images are like. All later ones are treated as they were."""

    has_paper: bool
    channels: int

    @classmethod
    def of(cls, images: Sequence[Any]) -> "Look":
        tried = [_pixels(images[i]) for i in evenly_spaced(np.arange(len(images)), _IMAGES_TO_TELL)]
        borders = [_border(pixels) for pixels in tried]
        plain = [np.mean(np.abs(b - np.median(b, 0)).max(1) < _TOLERANCE) > 0.9 for b in borders]
        has_paper = bool(np.mean(plain) > 0.7)
        shown = [_ink(pixels) if has_paper else pixels for pixels in tried]
        coloured = [np.mean(np.ptp(pixels, axis=2) > 2 * _TOLERANCE) > 0.01 for pixels in shown]
        return cls(has_paper, 3 if np.mean(coloured) > 0.05 else 1)

    def squares(self, images: Sequence[Any], side: int) -> np.ndarray:
        squares = np.empty((len(images), side, side, self.channels), np.uint8)
        with progress("Reading images", len(images)) as advance:
            for square, image in zip(squares, images, strict=True):
                square[:] = np.reshape(
                    np.asarray(self._square(_pixels(image, self.channels), side)), square.shape
                )
                advance(1)
        return squares

    def _square(self, pixels: np.ndarray, side: int) -> Image.Image:
        if not self.has_paper:
            return _image(pixels).resize((side, side), Image.Resampling.BILINEAR)
        ink = _ink(pixels)
        ink *= 255 / max(ink.max(), _TOLERANCE)
        mass = np.maximum(ink.max(2) - 255 * _FAINTEST, 0) + 1e-9
        shares = mass.sum(0) / mass.sum(), mass.sum(1) / mass.sum()
        centre = np.array([share @ (np.arange(len(share)) + 0.5) for share in shares])
        squares = sum(share @ (np.arange(len(share)) + 0.5) ** 2 for share in shares)
        half = _SIDE_A_RADIUS * np.sqrt(max(squares - centre @ centre, 1)) / 2
        # Cropping fills what lies outside with paper, and resizing can then take any fraction.
        corner, reach = np.floor(centre - half), int(2 * half) + 2
        around = _image(ink).crop((*corner, *(corner + reach)))
        left, top = centre - half - corner
        box = left, top, left + 2 * half, top + 2 * half
        return around.resize((side, side), Image.Resampling.BILINEAR, box)


def _pixels(source: Any, channels: int = 3) -> np.ndarray:
    image = rgb(source)
    image.thumbnail((_LARGEST, _LARGEST), Image.Resampling.BOX)
    return np.atleast_3d(np.asarray(image.convert("L") if channels == 1 else image, np.float32))


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _ink(pixels: np.ndarray) -> np.ndarray:
    """Dark on light and light on dark come out alike."""
    return np.abs(pixels - np.median(_border(pixels), 0))


def _image(pixels: np.ndarray) -> Image.Image:
    levels = np.round(pixels).astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
