"""What the training loop needs to know of an encoder."""

from typing import Any, NamedTuple

import numpy as np

from ..._core import in_tiles
from .._batches import applied


class Plan(NamedTuple):
    rate: float
    """The learning rate at its peak."""
    decay: float
    """AdamW's decay of matrices."""
    epochs: float
    """How many times a row is drawn, on average."""
    fewest_steps: int
    rounds: int
    """The tree and the head are refreshed this many times, and the held-out rows tested."""
    families: int
    """An episode has this many sets of look-alike classes, of `ways` classes each."""
    ways: int
    shots: int
    sharpness: float
    """Of the head. A soft one changes the vectors of all rows, and a sharp one those of a few."""
    anchor: float = 0.0
    """For a pretrained encoder: the price of moving a vector by the usual distance between two.

    Such an encoder's vectors change slowly. So an episode's rows are all queries, and the support
    is every class's rows as they were last encoded.
    """


class Learner:
    """An encoder with the inputs that it is to learn from. This one takes them as an array."""

    tile = 128

    def __init__(self, network: Any, weights: Any, inputs: Any, plan: Plan) -> None:
        self.network, self.weights, self.inputs, self.plan = network, weights, inputs, plan

    def batch(self, rows: np.ndarray, family: np.ndarray, rng: np.random.Generator) -> Any:
        """What the network takes for an episode's rows. Each is in a set of look-alike classes."""
        return self.inputs[rows]

    def vectors(self, weights: Any, rows: np.ndarray) -> np.ndarray:
        """What the network gives for these rows as they are."""
        return in_tiles(lambda r: applied(self.network, weights, self.inputs[r]), rows, self.tile)

    def final_vectors(self, weights: Any) -> np.ndarray:
        """What the encoder's `transform` will give for all the rows."""
        return self.vectors(weights, np.arange(len(self.inputs)))
