"""From images and texts to vectors. Each function returns an array of rows by features."""

from ._dinov2 import encode_images
from ._minilm import encode_text
from ._texture import texture_filters, texture_of_textures
from ._transformers import ImageEncoder, TextEncoder, TextureEncoder

# isort: split
# These are not public. The folders above this one use them.
from ._batches import map_images
from ._saving import saved_identity, with_identity
from ._texture import SIDE, channels, energies, level, square
from ._transformers import Encoder

__all__ = [
    "ImageEncoder",
    "TextEncoder",
    "TextureEncoder",
    "encode_images",
    "encode_text",
    "texture_filters",
    "texture_of_textures",
]
