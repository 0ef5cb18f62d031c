"""From images and texts to vectors. Each function returns an array of rows by features."""

from ._from_scratch import ConvEncoder, JaxEncoder
from ._pretrained import ImageEncoder, TextEncoder
from ._text import encode_text
from ._texture import TextureEncoder, texture_filters, texture_of_textures
from ._vision import encode_images

# isort: split
# These are not public. The folders above this one use them.
from ._batches import map_images
from ._pretrained import PretrainedEncoder
from ._saving import restored_encoder
from ._texture import SIDE, channels, energies, level, square

__all__ = [
    "ConvEncoder",
    "ImageEncoder",
    "JaxEncoder",
    "TextEncoder",
    "TextureEncoder",
    "encode_images",
    "encode_text",
    "texture_filters",
    "texture_of_textures",
]
