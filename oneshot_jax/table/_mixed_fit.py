"""Learning a net of numbers and categories, by drawing the gaps and the graphs in turn."""

import numpy as np

from ._families import Families, fitted_families, joined, ordered_pairs
from ._forms import Form
from ._mixed_net import MixedNet
from ._mixed_scores import MixedScores
from ._posterior import WIDE, InferenceOptions, Posterior, mixed, posterior_of

_GRAPH_ROWS = 20_000  # More would seldom change the graphs. The regressions use all the rows.
_LARGE_CELLS = 200_000
GRAPHS, _GRAPHS_IF_LARGE = 8, 4
_SWEEPS_WITH_GAPS = 1000  # Past this, the drawn gaps move the edges more than the chains do.


def learn_mixed(
    rng: np.random.Generator, forms: list[Form], rows: np.ndarray, options: InferenceOptions
) -> tuple[Posterior, Families]:
    gaps, is_large = np.isnan(rows).any(), rows.size > _LARGE_CELLS
    warm, kept = (0, 1) if not gaps else (2, 1) if is_large or len(forms) > WIDE else (2, 2)
    sample, order = rng.permutation(len(rows))[:_GRAPH_ROWS], ordered_pairs(forms, rows)
    schedule = options.schedule
    if gaps and schedule.tolerance is not None:
        schedule = schedule._replace(sweeps=min(schedule.sweeps, _SWEEPS_WITH_GAPS))
    completed, posteriors, parts = rows, [], list[Families]()
    for round in range(warm + kept):
        if parts:
            net = MixedNet(forms, rows, parts[-1]._replace(order=order), options.prior)
            completed = net.drawn(rows, rng)
        share = 8 if round < warm else kept
        settings = options._replace(schedule=schedule.shared(share), graphs=options.graphs // share)
        scorer = MixedScores(forms, completed[sample], options.prior, options.edges)
        posteriors.append(posterior_of(rng, scorer.scores(options), len(sample), settings))
        count = 1 if round < warm else (_GRAPHS_IF_LARGE if is_large else GRAPHS) // kept
        graphs = some_graphs(posteriors[-1], count)
        parts.append(
            fitted_families(forms, rows, completed, graphs, scorer.views, np.ones(len(rows)))
        )
    posterior = mixed(posteriors[warm:]) if gaps else posteriors[0]._replace(log_weight=np.zeros(0))
    return posterior._replace(log_evidence=np.array(np.nan)), joined(parts[warm:], order)


def some_graphs(posterior: Posterior, count: int) -> np.ndarray:
    """By graph and node, the parents. The graphs come from all the chains, and late in each."""
    draws = posterior.draws.reshape(-1, posterior.draws.shape[-1])
    return posterior.parents[draws[(np.arange(1, count + 1) * len(draws) - 1) // count]]
