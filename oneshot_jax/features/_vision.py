"""Images through a pretrained vision transformer."""

import os
from typing import Any

import numpy as np

from ..data import Images
from ._batches import applied, map_images
from ._checkpoint import IMAGE_MODEL, Checkpoint
from ._vision_network import load_vision_network


def encode_images(
    images: Images,
    *,
    model: str | os.PathLike[str] = IMAGE_MODEL,
    revision: str | None = None,
    batch_size: int = 4,
    legacy: bool = False,
) -> np.ndarray:
    """Each image's class token, as transformers gives it: 384 features for the default model.

    DINOv2 sees a central square, seven eighths of the shorter side, at 224 pixels. An image that
    fits within those has no margin to spare, and keeps the whole of its shorter side.

    Parameters
    ----------
    images
        Paths, Pillow images or arrays, of any size and mode. Arrays hold 8-bit or 16-bit
        integers, or floats from 0 to 1.
    model
        A DINOv2 or a ViT on the Hugging Face hub, or a folder with its files. The default is a
        download of 88 MB, once.
    revision
        A commit, branch or tag on the hub. None is a fixed commit of the default model, and the
        main branch of any other. What is in the hub's cache is used without asking the network.
    batch_size
        Images in memory at once. Raise it on an accelerator.
    legacy
        Resize DINOv2's table of positions as for models of format version 1 and 2.
    """
    return image_vectors(Checkpoint.of(model, revision), {}, images, batch_size, legacy)


def image_vectors(
    checkpoint: Checkpoint, adapters: Any, images: Images, batch_size: int, legacy: bool
) -> np.ndarray:
    trunk, top = load_vision_network(checkpoint, bool(legacy))
    return map_images(
        lambda pixels: applied(top, adapters, applied(trunk, None, pixels)),
        trunk.framing.square,
        images,
        batch_size,
        top.outside["norm.bias"].shape,
    )
