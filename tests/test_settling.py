"""A fit stops when its tree has settled, unless it is told how many sweeps to make."""

import numpy as np
import pytest

from oneshot_jax import OneShotClassifier
from oneshot_jax.classifier._fitting import tree
from oneshot_jax.classifier._fitting.settling import has_settled


def test_a_tree_that_rests_or_wanders_has_settled_and_one_that_drifts_has_not():
    start = np.arange(60) % 6
    drifting = [np.where(np.arange(60) < 3 * step, 0, start) for step in range(12)]
    assert not any(has_settled(drifting[:length]) for length in range(1, 13))
    assert not has_settled([start] * 4)
    assert has_settled([start] * 5)
    # The numbering of groups means nothing.
    assert has_settled([(start + step) % 6 for step in range(5)])
    assert has_settled([drifting[step] for step in (0, 1, 2, 3, 2, 1, 0)])


@pytest.mark.parametrize(("n_sweeps", "chunks"), [(None, 5), (200, 20)])
def test_a_number_of_sweeps_is_obeyed(n_sweeps, chunks, digits, monkeypatch):
    calls, right = [], tree.with_room
    monkeypatch.setattr(tree, "with_room", lambda *args: calls.append(1) or right(*args))
    monkeypatch.setattr(tree, "has_settled", lambda trees: len(trees) == 5)
    OneShotClassifier(predictive="student_t", n_sweeps=n_sweeps).fit(digits.x, digits.y)
    assert len(calls) == chunks
