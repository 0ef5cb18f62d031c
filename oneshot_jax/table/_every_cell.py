"""Every cell of some rows, each predicted from the rest of its row."""

import numpy as np
from scipy.special import softmax

from .._core import slices
from ..bayesnet import GAP, distinct
from ._conditional import conditional, items, summed_over_the_bag
from ._net import Net
from ._particles import completed
from ._posterior import WIDE

_CHUNK_ELEMENTS = 1 << 21


class EveryCell:
    """A whole row's probability under each graph is found once, and serves all its columns.

    Summing out a wide row's gaps for each of its cells would take too long. They are drawn once
    instead, so the answers for that row are only a guide.

    Parameters
    ----------
    own
        For each row, a training row to leave out of the counts, or gaps.
    """

    def __init__(self, net: Net, rows: np.ndarray, own: np.ndarray) -> None:
        rows = np.where(net.options == 1, 0, rows).astype(np.int32)
        self._number, first = distinct([*rows.T, *own.T])
        self.is_guessed = (rows == GAP).any(1) & (rows.shape[1] > WIDE)
        self._net, self._rows, self._own = net, rows[first], own[first]
        if (drawn := self.is_guessed[first]).any():
            rng = np.random.default_rng(0)
            self._rows[drawn] = completed(net, self._rows[drawn], self._own[drawn], rng)
        self._is_whole = (self._rows != GAP).all(1)
        self._log_joint = np.zeros((len(first), len(net.graphs)))
        whole, uses = np.flatnonzero(self._is_whole), net.uses.T.astype(float)
        for chunk in slices(len(whole), _CHUNK_ELEMENTS // len(net.in_bag)):
            row = whole[chunk]
            factors = net.log_factors(*items(net, self._rows[row], self._own[row], net.in_bag))
            self._log_joint[row] = factors.reshape(len(row), -1) @ uses

    def predicted(self, rows: np.ndarray, column: int) -> np.ndarray:
        """For the rows at these positions, the probability of each of the column's codes."""
        net = self._net
        asked, which = np.unique(self._number[rows], return_inverse=True)
        result = np.empty((len(asked), net.options[column]))
        if (has_gaps := ~self._is_whole[asked]).any():
            row = asked[has_gaps]
            result[has_gaps] = conditional(net, self._rows[row], column, 0, self._own[row])
        whole, varies = np.flatnonzero(~has_gaps), net.involves[net.in_bag, column]
        each = max(varies.sum(), len(net.graphs)) * net.options[column]
        for chunk in slices(len(whole), _CHUNK_ELEMENTS // each):
            result[whole[chunk]] = self._of_whole_rows(asked[whole[chunk]], column, varies)
        return result[which]

    def _of_whole_rows(self, row: np.ndarray, column: int, varies: np.ndarray) -> np.ndarray:
        net, rows = self._net, self._rows[row]
        pairs = items(net, rows, self._own[row], net.in_bag[varies])
        answers, which = net.log_factors_along(column, *pairs)
        which = which.reshape(len(row), -1)
        as_typed = answers[which, rows[:, column, None]] @ net.uses[:, varies].T.astype(float)
        joint = summed_over_the_bag(net, varies, self._log_joint[row] - as_typed, answers[which])
        return softmax(joint + net.log_multiplicity(column), axis=1)
