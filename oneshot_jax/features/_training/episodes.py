"""Draws episodes whose classes look alike, since easy ones teach an encoder little."""

import numpy as np

from .learner import Plan


def unit_rows(x: np.ndarray) -> np.ndarray:
    # scikit-learn's is slow to import, and every prediction from a text would wait for it.
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30)


class Episodes:
    """Episodes of one shape, from the rows that are not held out."""

    def __init__(self, y: np.ndarray, is_held: np.ndarray, plan: Plan) -> None:
        kept = np.flatnonzero(~is_held)
        kept = kept[np.argsort(y[kept], kind="stable")]
        classes, starts = np.unique(y[kept], return_index=True)
        members = dict(zip(classes, np.split(kept, starts[1:]), strict=True))
        # A class needs a second row to be asked about.
        self._members = {c: rows for c, rows in members.items() if len(rows) > 1}
        self._classes, self._ways = np.array(list(self._members)), plan.ways
        self.rows = sum(map(len, self._members.values()))
        # A remembered support is what an episode leaves, so that must be most of every class.
        self._leaves_support = plan.anchor > 0
        size = min(
            plan.families * plan.ways * plan.shots, self.rows // 4 if plan.anchor else np.inf
        )
        self.classes = int(min(len(self._classes), max(size // plan.shots, 1)))
        # With few classes, each brings more rows.
        self.shots = int(size // self.classes)
        self._draws, self._waiting = 0 * self._classes, dict[int, np.ndarray]()
        self._parent, self._means = 0 * self._classes, np.zeros((len(self._classes), 1))

    def follow(self, parent: np.ndarray, means: np.ndarray) -> None:
        """Takes each class's super-category and its mean vector as they are now."""
        self._parent = parent[self._classes]
        self._means = unit_rows(means[self._classes] - means.mean(0))

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Rows as classes by shots, and each class's family. No class comes twice.

        A family is a class and others of its super-category, and the classes that are nearest to
        it make up the number. Classes and rows take turns, so that a short training sees them all.
        """
        family = np.arange(self.classes) // self._ways
        is_free, chosen = np.ones(len(self._classes), bool), []
        # It lies between zero and one, and is highest for the classes that have been drawn least.
        due = 1 / (1 + self._draws - self._draws.min() + rng.random(len(is_free)))
        for count in np.bincount(family):
            first = np.argmax(due * is_free)
            is_kin = self._parent == self._parent[first]
            claim = np.where(is_kin, 1 + due, self._means @ self._means[first])
            taken = np.argsort(np.where(is_free, -claim, np.inf))[:count]
            is_free[taken] = False
            chosen += self._classes[taken].tolist()
        self._draws += ~is_free
        return np.array([self._next_rows(label, rng) for label in chosen]), family

    def _next_rows(self, label: int, rng: np.random.Generator) -> np.ndarray:
        members, waiting = self._members[label], self._waiting.get(label, np.zeros(0, int))
        count = min(self.shots, len(members) // 2) if self._leaves_support else self.shots
        if len(waiting) < count:
            waiting = np.append(waiting, rng.permutation(np.setdiff1d(members, waiting)))
        self._waiting[label] = waiting[count:]
        return np.resize(waiting[:count], self.shots)
