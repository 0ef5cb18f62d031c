"""How each of our encoders is trained: its plan, and the batches that it takes."""

import math
from typing import Any

import numpy as np

from .._core import in_tiles, padded_size
from ._batches import applied, map_images
from ._checkpoint import Checkpoint
from ._conv_network import FEATURES, TURNS, ConvNetwork, Views, new_weights
from ._layers import new_adapters
from ._text import TextReader
from ._tokens import packed, row_length
from ._training import Learner, Plan
from ._vision_network import load_vision_network

CONV_PLAN = Plan(
    4e-3, 0.05, epochs=20, fewest_steps=600, rounds=6, families=3, ways=14, shots=3, sharpness=16
)
TEXT_PLAN = Plan(
    2e-3,
    0,
    epochs=3,
    fewest_steps=40,
    rounds=3,
    families=32,
    ways=1,
    shots=1,
    sharpness=13,
    anchor=1.2,
)
IMAGE_PLAN = TEXT_PLAN._replace(rate=1e-3, epochs=2, families=16)

# A warp's standard deviations: its turn in radians, its stretch and shear, its shift in pixels.
_TURN, _STRETCH, _SHIFT = 0.12, 0.09, 1.0
# Texts are cut to this many tokens for the steps of training, whose memory grows with the square.
_LONGEST_TO_LEARN = 128
_DROPPED = 0.1
_MOST_BYTES = 4 * 10**9


def conv_vectors(weights: Any, squares: np.ndarray, turns: int = len(TURNS)) -> np.ndarray:
    """The network has learned from turned images too, so each turn of one is another opinion."""
    if len(squares) == 0:
        return np.zeros((0, turns * FEATURES), np.float32)
    tile = 1 if len(squares) == 1 else 128

    def under(turn: np.ndarray) -> np.ndarray:
        warp = np.tile(np.pad(turn, ((0, 0), (0, 1))), (tile, 1, 1))
        return in_tiles(
            lambda s: applied(ConvNetwork(), weights, Views._make([s, warp])), squares, tile
        )

    return np.hstack([under(turn) for turn in TURNS[:turns]])


class ConvLearner(Learner):
    def __init__(self, squares: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(ConvNetwork(), new_weights(squares.shape[3], rng), squares, CONV_PLAN)

    def batch(self, rows: np.ndarray, family: np.ndarray, rng: np.random.Generator) -> Views:
        """A family is turned or mirrored as a whole, and each image is warped a little.

        No class meets a turned copy of itself, so this holds whether or not a turn changes a class.
        """
        angle = rng.normal(0, _TURN, len(rows))
        cos, sin = np.cos(angle), np.sin(angle)
        linear = np.transpose([[cos, -sin], [sin, cos]]) + rng.normal(
            0, _STRETCH, (len(rows), 2, 2)
        )
        turns = TURNS[rng.integers(len(TURNS), size=family.max() + 1)][family]
        warp = np.dstack([linear @ turns, rng.normal(0, _SHIFT, (len(rows), 2, 1))])
        return Views._make([self.inputs[rows], warp.astype(np.float32)])

    def vectors(self, weights: Any, rows: np.ndarray) -> np.ndarray:
        return conv_vectors(weights, self.inputs[rows], turns=1)

    def final_vectors(self, weights: Any) -> np.ndarray:
        return conv_vectors(weights, self.inputs)


class TextLearner(Learner):
    def __init__(self, reader: TextReader, texts: Any, rng: np.random.Generator) -> None:
        tokens = reader.tokens(texts)
        super().__init__(
            reader.network, new_adapters(reader.network.layers, rng), tokens, TEXT_PLAN
        )
        self._reader, self._words = reader, reader.words(tokens)
        sizes = np.minimum([*map(len, tokens)], _LONGEST_TO_LEARN)
        # A few long texts should not lengthen every row.
        self._length = row_length(math.ceil(np.quantile(sizes, 0.98)))

    def batch(self, rows: np.ndarray, family: np.ndarray, rng: np.random.Generator) -> Any:
        tokens = [self.inputs[row] for row in rows]
        tokens = [ids[_kept_tokens(len(ids), rng)] for ids in tokens]
        tokens = [np.append(ids[:-1][: self._length - 1], ids[-1:]) for ids in tokens]
        packing = packed(np.array([*map(len, tokens)]), self._length)
        packing = packing._replace(rows=padded_size(packing.rows))
        return self._reader.batch(tokens, self._words, packing, len(rows))

    def vectors(self, weights: Any, rows: np.ndarray) -> np.ndarray:
        return self._reader.vectors(weights, [self.inputs[row] for row in rows])


def _kept_tokens(count: int, rng: np.random.Generator) -> np.ndarray:
    """A few are dropped, so that a class does not hang on one word. The first and last stay."""
    return (rng.random(count) >= _DROPPED) | np.isin(np.arange(count), [0, count - 1])


class ImageLearner(Learner):
    """It holds each image's tokens as they enter the last layers, in half precision."""

    tile = 8

    def __init__(
        self,
        checkpoint: Checkpoint,
        images: list[Any],
        batch_size: int,
        legacy: bool,
        rng: np.random.Generator,
    ) -> None:
        trunk, top = load_vision_network(checkpoint, legacy)
        most = _MOST_BYTES // (2 * trunk.outside["positions"].size)
        if len(images) > most:
            raise ValueError(
                f"Tuning takes at most {most:,} images, not {len(images):,}. Tune the encoder on "
                "some of them, and then fit the classifier with it on them all."
            )
        tokens = map_images(
            lambda pixels: applied(trunk, None, pixels),
            trunk.framing.square,
            images,
            batch_size,
            trunk.outside["positions"].shape,
            np.float16,
        )
        super().__init__(top, new_adapters(top.layers, rng), tokens, IMAGE_PLAN)
