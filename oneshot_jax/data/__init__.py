"""Labelled images from folders, arrays and tensorflow-datasets."""

from ._sets import LabelledImages, load_images
from ._tfds import msr_cambridge

__all__ = ["LabelledImages", "load_images", "msr_cambridge"]
