"""A whole fit: from a stream of rows to the fitted record."""

from collections.abc import Hashable, Mapping
from typing import Any

import jax
import numpy as np

from ... import hierarchy
from .._arguments import given_tree
from .._conjugate_predictor import ConjugatePredictor
from .._fitted import FittedClassifier, TrainingSet
from .._params import Predictor
from .._prototypes import INFERRED, Prototypes
from .._stream import Stream
from .components import too_few_to_calibrate
from .metric import fit_metric, rehearsed_tuning
from .rehearsal import Rehearsal
from .sample import metric_sample
from .tree import sample_state


def fit_classifier(
    stream: Stream,
    super_categories: Mapping[Any, Hashable] | None,
    prior: hierarchy.Prior,
    predictive: str,
    sweeps: int | None,
    seed: int,
    mesh: jax.sharding.Mesh | None,
    feature_names: np.ndarray | None,
    rehearsal: Rehearsal | None,
) -> FittedClassifier:
    """Samples the tree, unless it is given, and freezes what it passes on to the classes."""
    tree, names = given_tree(stream.classes, super_categories)
    seed = int(stream.processes.broadcast(seed))
    predictor: Predictor
    if predictive == "metric":
        sample, rng = metric_sample(stream, seed)
        sample.bounds.point_out(stream.extremes, feature_names)
        scaled = sample.moments
        state = sample_state(scaled, prior, tree, sweeps, seed, mesh)
        parent, tuning = np.asarray(state.parent), None
        rehearsal = None if too_few_to_calibrate(stream.size) else rehearsal
        if rehearsal is not None:
            rehearsal, labels = rehearsal.scaled(seed), stream.classes.tolist()
            tuning = rehearsed_tuning(rehearsal, dict(zip(labels, parent, strict=True)), rng)
        predictor, _ = fit_metric(sample, parent, rng, tuning, rehearsal)
        predictor = stream.processes.broadcast(predictor)
        moments = stream.moments(predictor.embed)
    else:
        scaling, scaled = stream.standardised()
        state, moments = sample_state(scaled, prior, tree, sweeps, seed, mesh), scaled
        predictor = ConjugatePredictor.fit(scaling, state, prior, predictive == "plug_in")
    given = np.full(len(stream.classes), INFERRED) if tree is None else tree
    return FittedClassifier(
        predictor,
        Prototypes.of(stream.classes, given, moments),
        tuple(names or range(predictor.parent.max() + 1)),
        prior,
        # One device may have no room for the state that a mesh has sampled.
        jax.device_put(state) if mesh is None else state,
        TrainingSet(stream.classes, scaled, np.array(tree is None)),
        feature_names,
    )
