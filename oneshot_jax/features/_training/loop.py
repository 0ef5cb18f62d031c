"""The one training loop: rounds of episodes, with the tree and the head refreshed between them."""

import functools
import math
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ..._core import progress
from ...classifier import (
    Moments,
    Rehearsal,
    row_marks,
    rows_to_hold_out,
    sampled_tree,
    training_head,
)
from ...metric import episode_loss
from .episodes import Episodes
from .judging import verdict, watched_rows
from .learner import Learner

# If more than this share of the rows was held out, the encoder is trained again on them all.
_MOST_TO_FORGO = 0.1
_WARM_UP = 0.1
# Training stops after this many rounds that are not kept.
_PATIENCE = 3
# A round is kept if it beats the start by the first share, and is within the second of the least
# loss. The held-out rows are few, and a later round has the steadier weights.
_LEAST_GAIN, _NOISE = 0.01, 0.02
_MOST_STEPS = 100_000


class Trained(NamedTuple):
    weights: Any
    """None if no round did better than the encoder as it came."""
    x: np.ndarray
    """The training rows' vectors."""
    rehearsal: Rehearsal | None
    history: pd.DataFrame


class Method(NamedTuple):
    """The parts that a comparison may replace."""

    loss: Callable[..., jax.Array] = episode_loss
    follows_tree: bool = True


def _optimiser(decay: Any) -> Any:
    import optax

    def matrices(weights: Any) -> Any:
        return jax.tree.map(lambda w: w.ndim > 1, weights)

    parts = optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99)
    return optax.chain(*parts, optax.add_decayed_weights(decay, matrices))


class Memory(NamedTuple):
    """What an episode takes from earlier steps, if the encoder is pretrained."""

    support: jax.Array
    support_labels: jax.Array
    query_labels: jax.Array
    start: jax.Array
    """The queries' vectors before any training."""
    price: jax.Array
    """Of their mean squared change since."""


@functools.partial(jax.jit, static_argnames=("classes", "loss"))
def step(
    network: Any,
    weights: Any,
    state: Any,
    params: Any,
    batch: Any,
    memory: Memory | None,
    rate: float,
    decay: float,
    classes: int,
    loss: Callable[..., jax.Array],
) -> tuple[Any, Any, jax.Array]:
    """One step of AdamW, and the batch's vectors before it. Each class's rows lie together."""

    def one_shot(x: jax.Array) -> jax.Array:
        query, labels = x[:, 1:].reshape(-1, x.shape[2]), jnp.arange(classes)
        return loss(params, x[:, 0], labels, query, labels.repeat(x.shape[1] - 1))

    def mean_loss(weights: Any) -> tuple[jax.Array, jax.Array]:
        x = network(weights, batch)
        if memory is not None:
            moved = memory.price * jnp.mean((x - memory.start) ** 2)
            return loss(params, *memory[:2], x, memory.query_labels) + moved, x
        # Each of a class's first few rows is its one example in turn, and the others are queries.
        by_class = x.reshape(classes, -1, x.shape[1])
        turns = [jnp.roll(by_class, -turn, 1) for turn in range(min(by_class.shape[1], 4))]
        return jax.vmap(one_shot)(jnp.stack(turns)).mean(), x

    gradient, x = jax.grad(mean_loss, has_aux=True)(weights)
    change, state = _optimiser(decay).update(gradient, state, weights)
    return jax.tree.map(lambda w, c: (w - rate * c).astype(w.dtype), weights, change), state, x


class _Run:
    """One training from the start, on the rows that are not held out."""

    def __init__(
        self,
        learner: Learner,
        y: np.ndarray,
        is_held: np.ndarray,
        start: np.ndarray | None,
        seed: int,
        method: Method,
    ) -> None:
        self._learner, self._y, self._start, self._seed = learner, y, start, seed
        self._rng, self._method, plan = np.random.default_rng(seed), method, learner.plan
        self._episodes = episodes = Episodes(y, is_held, plan)
        self.watched = watched_rows(y, is_held, self._rng)
        self._remembered = self.watched[~is_held[self.watched]]
        self._latest = None if start is None else start.copy()
        wanted = plan.epochs * episodes.rows / (episodes.classes * episodes.shots)
        steps = np.clip(wanted, plan.fewest_steps, _MOST_STEPS)
        self.rounds, self.steps_a_round = plan.rounds, math.ceil(steps / plan.rounds)
        self.weights, self.steps = jax.device_put(learner.weights), 0
        self._state = _optimiser(plan.decay).init(self.weights)

    def vectors(self) -> np.ndarray:
        """Those of the watched rows, as they are now."""
        if self._start is not None and self.steps == 0:
            return self._start[self.watched]
        return self._learner.vectors(self.weights, self.watched)

    def round(
        self, number: int, x: np.ndarray, deadline: float, advance: Callable[[int], None]
    ) -> None:
        """Refreshes the tree and the head from these `vectors`, and then takes steps."""
        plan, y = self._learner.plan, self._y[self.watched]
        if self._latest is None:
            parent = sampled_tree(x, y, self._seed)
            params = training_head(x, y, parent, plan.sharpness, 1)
            if self._method.follows_tree:
                self._episodes.follow(parent, Moments.of(x, y, len(parent)).mean)
        else:
            # The support has every class, so each query meets its look-alikes without a tree. Axes
            # that were measured on the queries themselves would flatter them.
            examples = max(1, len(self._remembered) // (y.max() + 1))
            params = training_head(x, y, None, plan.sharpness, examples)
            self._latest[self.watched] = x
        began = time.monotonic()
        for taken in range(self.steps_a_round):
            late = (time.monotonic() - began) / max(deadline - began, 1e-9)
            if taken and late > 1:
                break
            # In a round that will not be finished, the rate follows the clock.
            done = number + max(taken / self.steps_a_round, 2 * late - 1 if taken else 0)
            rate = _schedule(done / self.rounds, self.rounds * self.steps_a_round)
            self._step(params, plan.rate * rate)
            advance(1)

    def _step(self, params: Any, rate: float) -> None:
        learner, (by_class, family) = self._learner, self._episodes.draw(self._rng)
        rows = by_class.ravel()
        batch = learner.batch(rows, family.repeat(by_class.shape[1]), self._rng)
        # The host makes each batch while the device works on the one before.
        jax.block_until_ready(self.weights)
        arguments = learner.network, self.weights, self._state, params, batch, self._memory(rows)
        settings = float(rate), learner.plan.decay, len(by_class), self._method.loss
        self.weights, self._state, x = step(*arguments, *settings)
        self.steps += 1
        if self._latest is not None:
            self._latest[rows] = np.asarray(x)

    def _memory(self, rows: np.ndarray) -> Memory | None:
        if self._start is None or self._latest is None:
            return None
        # No query may support itself, and the support always has one size.
        others = self._rng.permutation(np.setdiff1d(self._remembered, rows))
        support = others[: len(self._remembered) - len(rows)]
        price = self._learner.plan.anchor / (
            2 * self._start[self._remembered].var(0).mean() + 1e-30
        )
        fields = self._latest[support], self._y[support], self._y[rows], self._start[rows], price
        return Memory._make(fields)


def _schedule(done: float, steps: int) -> float:
    """The rate rises in a line, and then falls to zero along a cosine."""
    return min((done + 1 / steps) / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


def train(
    learner: Learner,
    labels: np.ndarray,
    seconds: float,
    seed: int,
    method: Method,
) -> Trained:
    """Trains without some rows and classes, and keeps the round that serves those best."""
    y = np.unique(labels, return_inverse=True)[1]
    is_held = rows_to_hold_out(y, np.random.default_rng(seed))
    assert is_held is not None
    start = learner.final_vectors(learner.weights) if learner.plan.anchor else None
    is_repeated, began = is_held.mean() > _MOST_TO_FORGO, time.monotonic()
    trial = _Run(learner, y, is_held, start, seed, method)
    best, history = _best_round(trial, y, is_held, began + seconds * (0.45 if is_repeated else 1))
    if best is None:
        if trial.steps < (len(history) - 1) * trial.steps_a_round:
            warnings.warn(
                f"The time for training ran out after {trial.steps:,} steps, before it had helped. "
                "Raise max_seconds.",
                stacklevel=4,
            )
        x = learner.final_vectors(learner.weights) if start is None else start
        return Trained(None, x, None, history)

    weights, rounds, deadline = best, int(history.is_best.argmax()), began + seconds
    if is_repeated and time.monotonic() < deadline:
        whole = _Run(learner, y, np.zeros(len(y), bool), start, seed, method)
        with progress("Training on all the rows", rounds * whole.steps_a_round) as advance:
            for number in range(rounds):
                whole.round(number, whole.vectors(), _share_of(deadline, rounds - number), advance)
        # With much less training than the trial had, it would be worse, and its errors different.
        if whole.steps >= 0.8 * history.steps[rounds]:
            weights = whole.weights
    rehearsed = learner.final_vectors(best)
    x = rehearsed if weights is best else learner.final_vectors(weights)
    rehearsal = Rehearsal(rehearsed, labels, is_held, row_marks(x))
    return Trained(jax.device_get(weights), x, rehearsal, history)


def _share_of(deadline: float, parts: float) -> float:
    """When the first of this many equal parts of the time that is left will end."""
    return (now := time.monotonic()) + (deadline - now) / max(parts, 1)


def _best_round(
    run: _Run, y: np.ndarray, is_held: np.ndarray, deadline: float
) -> tuple[Any, pd.DataFrame]:
    """The weights after it, or None if the start was best; and how each round did."""
    history, best, weights, least, rounds = [], 0, None, math.inf, run.rounds
    with progress("Training the encoder", rounds * run.steps_a_round) as advance:
        for number in range(rounds + 1):
            if not np.isfinite(x := run.vectors()).all():
                break
            found = verdict(x, y[run.watched], is_held[run.watched])
            history.append((run.steps, *found))
            least = min(least, found.loss)
            is_gain = found.loss < history[0][1] * (1 - _LEAST_GAIN)
            if is_gain and found.loss <= least * (1 + _NOISE):
                best, weights = number, run.weights
            is_late = number > 0 and time.monotonic() > deadline
            if number == rounds or number - best >= _PATIENCE or is_late:
                break
            # The first round compiles too, so it has a larger share.
            run.round(
                number, x, _share_of(deadline, (rounds - number) / (1 if number else 1.5)), advance
            )
    if not history:
        raise ValueError("The encoder gives numbers that are not finite.")
    table = pd.DataFrame(history, columns=["steps", "loss", "accuracy"]).rename_axis("round")
    return weights, table.assign(is_best=table.index == best)
