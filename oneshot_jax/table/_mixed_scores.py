"""Each node's candidate parents in a net of numbers and categories."""

import numpy as np

from .. import bayesnet
from .._core import progress
from ..bayesnet import (
    GAP,
    Candidates,
    Edges,
    Likelihood,
    Reach,
    category_likelihood,
    gathered,
    in_back_off_order,
    merged_rows,
    search,
)
from ._factors import view_codes
from ._forms import Form, Numbers
from ._number_scores import NumberScores
from ._posterior import InferenceOptions, unlinked

_POOL, _BUDGET, _KEPT = 12, 70, 100
_CATEGORY_BUDGET = 36


class MixedScores:
    """Of rows that may have gaps. To a category, a parent's gap is one more value."""

    def __init__(
        self, forms: list[Form], rows: np.ndarray, prior: bayesnet.Prior, edges: Edges
    ) -> None:
        self._forms, self._prior, self._edges = forms, prior, edges
        self._numbers = NumberScores(forms, rows)
        self._codes, sizes, self._start = view_codes(forms, rows)
        shown = [len(np.unique(codes[codes != GAP])) for codes in self._codes.T[self._start]]
        is_number = np.array([isinstance(form, Numbers) for form in forms])
        isolated = unlinked((np.array(shown) <= 1) & ~is_number, edges)
        self._linked = in_back_off_order(sizes[self._start], isolated)
        is_gap = self._codes == GAP
        self._codes = np.where(is_gap, sizes, self._codes)
        self._rows = merged_rows(self._codes, sizes + is_gap.any(0))
        self.views = np.zeros((len(forms), len(forms)), int)
        """By child and parent, the view that tells a category most."""

    def of_number(self, child: int, reach: Reach) -> Candidates:
        likelihood = self._numbers.likelihood(child)
        return search(likelihood, child, self._linked, self._edges, self._prior, reach)

    def of_category(self, child: int, reach: Reach) -> Candidates:
        return self._counted(
            category_likelihood(self._rows, self._start[child], self._prior), child, reach
        )

    def as_category(self, child: int, cells: np.ndarray, reach: Reach) -> Candidates:
        """The candidates that a number's observed cells would have as unordered values."""
        is_known = ~np.isnan(cells)
        values, codes = np.unique(cells[is_known], return_inverse=True)
        sizes = np.append(self._rows.sizes, len(values) + 1)
        rows = merged_rows(np.column_stack([self._codes[is_known], codes]), sizes)
        likelihood = category_likelihood(rows, len(sizes) - 1, self._prior)
        return self._counted(likelihood, child, reach)

    def _counted(self, likelihood: Likelihood, child: int, reach: Reach) -> Candidates:
        for parent, form in enumerate(self._forms):
            if len(form.views) > 1:
                singles = self._start[parent] + np.arange(len(form.views))[:, None]
                self.views[child, parent] = likelihood(singles)[0].argmax()
        place = self._start + self.views[child]
        return search(
            lambda sets: likelihood(place[sets]),
            child,
            self._linked,
            self._edges,
            self._prior,
            reach,
        )

    def scores(self, options: InferenceOptions) -> bayesnet.Scores:
        most = len(self._forms) - 1
        limits = (
            most if n is None else min(n, most)
            for n in (options.number_parents, options.max_parents)
        )
        of_numbers = Reach(next(limits), _BUDGET, _KEPT, _POOL)
        of_categories = Reach(next(limits), _CATEGORY_BUDGET, _KEPT, _POOL)
        with progress("Scoring parents", len(self._forms)) as advance:

            def candidates(child: int) -> Candidates:
                is_number = isinstance(self._forms[child], Numbers)
                found = (
                    self.of_number(child, of_numbers)
                    if is_number
                    else self.of_category(child, of_categories)
                )
                advance(1)
                return found

            return gathered(candidates, len(self._forms))
