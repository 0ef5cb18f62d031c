"""Omniglot's twenty runs: our encoder and head, beside two other ways to train the same network.

    python -m benchmarks.omniglot [ours | random_episodes | prototypical] [SEED ...]

Each line also has the accuracy on tasks of the same kind from the evaluation alphabets, on which
the settings were chosen.
"""

import sys
import time
from typing import Any

import jax
import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from benchmarks import data
from oneshot_jax.experiments._omniglot import Omniglot, Run, background_model, chosen, load_omniglot
from oneshot_jax.features import ConvEncoder
from oneshot_jax.features._training import Method


def prototypical_loss(_: Any, support: Any, __: Any, query: Any, labels: Any) -> jax.Array:
    """Snell et al. (2017), for a support that has one row of each class in order."""
    log_proba = jax.nn.log_softmax(-((query[:, None] - support[None]) ** 2).sum(2))
    return -log_proba[np.arange(len(query)), labels].mean()


class RandomEpisodes(ConvEncoder):
    _method = Method(follows_tree=False)


class Prototypical(ConvEncoder):
    _method = Method(prototypical_loss, follows_tree=False)


def evaluation_tasks(each: int = 5) -> list[Run]:
    """For each alphabet, twenty characters as one person drew them and as another did."""
    rng, tasks = np.random.default_rng(0), []
    with np.load(data.path("images/omniglot_evaluation.npz")) as file:
        images, y, alphabet, drawer = (
            file[k] for k in ("images", "labels", "coarse_labels", "drawers")
        )
    by_drawer = np.lexsort((drawer, y)).reshape(-1, 20)
    for number in np.unique(alphabet).repeat(each):
        characters = rng.permutation(np.unique(y[alphabet == number]))[:20]
        examples, tests = by_drawer[characters][:, rng.permutation(20)[:2]].T
        tasks.append(Run(images[examples], images[tests], np.arange(len(characters))))
    return tasks


def matcher(method: str, omniglot: Omniglot, seed: int) -> Any:
    if method == "prototypical":
        encode = Prototypical(random_state=seed).fit(omniglot.images, omniglot.characters).transform
        return lambda run: pairwise_distances_argmin(encode(run.tests), encode(run.examples))
    kind = {"ours": ConvEncoder, "random_episodes": RandomEpisodes}[method]
    model = background_model(omniglot, kind(random_state=seed), seed)
    print(model.encoder_.history_, file=sys.stderr)
    return lambda run: chosen(model, run)


def main() -> None:
    method, *seeds = sys.argv[1:] or ["ours"]
    omniglot = load_omniglot(str(data.path("images")))
    for seed in map(int, seeds or "012"):
        began = time.monotonic()
        match = matcher(method, omniglot, seed)
        seconds = time.monotonic() - began
        runs, others = (
            np.mean([np.mean(match(run) == run.answers) for run in tasks])
            for tasks in (omniglot.runs, evaluation_tasks())
        )
        print(
            f"{method} seed {seed}: runs {runs:.4f}, evaluation {others:.4f}, {seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
