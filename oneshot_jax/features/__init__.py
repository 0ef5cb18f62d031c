"""From images and texts to vectors. Each function returns an array of rows by features."""

from ._dinov2 import encode_images
from ._minilm import encode_text
from ._texture import texture_filters, texture_of_textures
from ._transformers import ImageEncoder, TextEncoder, TextureEncoder

__all__ = [
    "ImageEncoder",
    "TextEncoder",
    "TextureEncoder",
    "encode_images",
    "encode_text",
    "texture_filters",
    "texture_of_textures",
]
