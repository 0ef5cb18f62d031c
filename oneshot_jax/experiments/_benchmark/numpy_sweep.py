"""The default prior's sweep in float32 NumPy: the baseline for `hierarchy.step`.

It makes the same moves, vectorised over features and groups. It holds only the groups in use, so
it pays for no spare slots.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit

from ... import hierarchy
from ...hierarchy import num_blocks as num_attempts

F32 = np.float32


def peak(shape: Any) -> Any:
    return shape * np.log(shape) - shape - gammaln(shape)


def log_gamma(ratio: np.ndarray, shape: Any) -> np.ndarray:
    return peak(shape) - shape * (ratio - 1 - np.log(ratio))


class Sampler:
    def __init__(self, state: hierarchy.State, stats: hierarchy.ClassStats, floor: float) -> None:
        self.rng = np.random.default_rng(0)
        self.n, self.centre = np.array(stats.count)[:, None], np.array(stats.mean)
        self.half_scatter = (np.array(stats.scatter) + self.n * floor) / 2
        used, self.parent = np.unique(state.parent, return_inverse=True)
        self.mean, self.precision = np.array(state.mean), np.array(state.precision)
        self.m, self.t = np.array(state.groups.mean)[used], np.array(state.groups.precision)[used]
        self.alpha, self.scale = float(state.groups.alpha), np.array(state.hyper.scale)
        self.nu, self.tau0, self.a0 = map(float, state.hyper[:3])
        self.concentration = float(state.hyper.concentration)

    def sweep(self) -> None:
        self.reassign_given_classes()
        self.update_groups()
        self.update_hyper()
        self.reassign_given_groups()
        for _ in range(num_attempts(len(self.n))):
            self.split_merge()
        self.update_classes()

    def update_parameters(self) -> None:
        self.update_groups()
        self.update_hyper()
        self.update_classes()

    def normal(self, like: np.ndarray) -> np.ndarray:
        return self.rng.standard_normal(like.shape, F32)

    def gamma(self, shape: np.ndarray | float, like: np.ndarray) -> np.ndarray:
        return self.rng.standard_gamma(np.asarray(shape, F32), like.shape, F32)

    def choose(self, log_weight: np.ndarray) -> int:
        return int(np.argmax(log_weight + self.rng.gumbel(size=len(log_weight))))

    def slice_step(self, value: float, log_density: Callable[[float], float]) -> float:
        height, low = log_density(value) - self.rng.exponential(), -4 * self.rng.random()
        high = low + 4
        while log_density(value * np.exp(step := self.rng.uniform(low, high))) < height:
            low, high = (step, high) if step < 0 else (low, step)
        return float(value * np.exp(step))

    def sums(self, groups: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        member = np.eye(groups, dtype=F32)[:, self.parent]
        return member.sum(1), member @ self.precision, member @ (self.precision * self.mean)

    def reassign_given_classes(self) -> None:
        size, total, weighted = self.sums(len(self.m) + 1)
        base = self.a0 * self.scale
        for c, (mean, precision) in enumerate(zip(self.mean, self.precision, strict=True)):
            k, product = self.parent[c], precision * mean
            size[k], total[k], weighted[k] = (
                size[k] - 1,
                total[k] - precision,
                weighted[k] - product,
            )
            inverse = self.nu / (self.tau0 + self.nu * total)
            variance = 1 + precision * inverse
            squares = ((mean - weighted * inverse) ** 2 / variance) @ (self.nu * precision)
            odds = self.alpha * precision / (base + self.alpha * total)
            shape = self.a0 + size * self.alpha
            fit = self.alpha * np.log(odds).sum(1) - (shape + self.alpha) * np.log1p(odds).sum(1)
            fit -= (np.log(variance).sum(1) + squares) / 2 + len(mean) * betaln(shape, self.alpha)
            seats = np.where(size > 0, size, self.concentration / np.sum(size == 0))
            k = self.parent[c] = self.choose(np.log(seats) + fit)
            size[k], total[k], weighted[k] = (
                size[k] + 1,
                total[k] + precision,
                weighted[k] + product,
            )
            if size.min() > 0:
                size, total, weighted = self.sums(len(size) + 1)
        self.parent = np.unique(self.parent, return_inverse=True)[1]

    def update_groups(self) -> None:
        size, total, weighted = self.sums(self.parent.max() + 1)
        certainty = self.tau0 + self.nu * total
        self.m = self.nu * weighted / certainty + self.normal(total) / np.sqrt(certainty)
        rate = self.a0 * self.scale + self.alpha * total
        self.t = rate / self.gamma(self.a0 + size[:, None] * self.alpha, total)

    def update_hyper(self) -> None:
        (classes, features), groups, rng = self.mean.shape, len(self.m), self.rng
        ratio = self.precision / self.t[self.parent]
        misfit = float((ratio - 1 - np.log(ratio)).sum())
        self.alpha = self.slice_step(
            self.alpha, lambda a: ratio.size * peak(a) - a * (misfit + 0.01) + np.log(a)
        )
        spread = float((self.precision * (self.mean - self.m[self.parent]) ** 2).sum())
        self.nu = rng.gamma(1 + ratio.size / 2) / (1 + spread / 2)
        self.tau0 = rng.gamma(1 + self.m.size / 2) / (1 + float((self.m**2).sum()) / 2)

        variance = (1 / self.t).mean(0)
        imbalance = float(np.log(self.t * variance).sum())

        def a0_density(a: float) -> float:
            weight = float(groups * a)
            logs = features * np.log1p(1 / weight) - float(np.log1p(0.1 / weight / variance).sum())
            peaks = self.t.size * peak(a) - features * peak(1 + weight)
            return peaks + (1 + weight) * logs - a * (imbalance + 0.01) + np.log(a)

        self.a0 = self.slice_step(self.a0, a0_density)
        weight = groups * self.a0
        self.scale = self.gamma(1 + weight, variance) / (0.1 + weight * variance)
        self.concentration = self.slice_step(
            self.concentration,
            lambda g: gammaln(g) - gammaln(g + classes) + (1 + groups) * np.log(g) - g,
        )

    def log_marginal(self, rows: np.ndarray | slice, m: np.ndarray, t: np.ndarray) -> np.ndarray:
        n, rate = self.n[rows], self.alpha / t
        squares = (
            self.half_scatter[rows]
            + self.nu * n / (2 * (self.nu + n)) * (self.centre[rows] - m) ** 2
        )
        return self.alpha * np.log(rate).sum() - (self.alpha + n[:, 0] / 2) * np.log(
            rate + squares
        ).sum(1)

    def reassign_given_groups(self) -> None:
        fit = [self.log_marginal(slice(None), m, t) for m, t in zip(self.m, self.t, strict=True)]
        size = np.bincount(self.parent)
        for c, scores in enumerate(np.transpose(fit)):
            if size[self.parent[c]] > 1:
                size[self.parent[c]] -= 1
                self.parent[c] = self.choose(np.log(size) + scores)
                size[self.parent[c]] += 1

    def estimate(self, rows: np.ndarray, steps: int) -> tuple[Any, ...]:
        n, centre, half_scatter = self.n[rows], self.centre[rows], self.half_scatter[rows]
        weight, m, t, variance = self.nu * n / (self.nu + n), 0 * self.scale, self.scale, 0.0
        for _ in range(steps):
            rate, pull = self.alpha / t, self.a0 * self.scale / t
            squares = half_scatter + weight / 2 * ((centre - m) ** 2 + variance)
            total = rate + squares
            expected = (self.alpha + n / 2) / total
            shape = pull + rate * (expected * squares / total).sum(0)
            slope = self.a0 - pull + len(n) * self.alpha - rate * expected.sum(0)
            change = np.clip(1 + slope / shape, 0.2, 10)
            variance = 1 / (self.tau0 + weight[:, 0] @ expected)
            m, t = weight[:, 0] @ (expected * centre) * variance, t / change
        return m, variance, t, shape * change

    def candidate(self, rows: np.ndarray, slot: int | None) -> tuple[float, np.ndarray, np.ndarray]:
        """A group's log importance weight, at its present level 2 or at a proposed one."""
        centre, variance, typical, shape = self.estimate(rows, 3)
        if slot is None:
            m = centre + self.normal(centre) * np.sqrt(variance)
            t = typical * shape / self.gamma(shape, shape)
        else:
            m, t = self.m[slot], self.t[slot]
        gaussian = np.log(self.tau0 * variance) - self.tau0 * m**2 + (m - centre) ** 2 / variance
        weight = (
            gaussian / 2 + log_gamma(self.scale / t, F32(self.a0)) - log_gamma(typical / t, shape)
        )
        seating = np.log(self.concentration) + gammaln(rows.sum())
        return weight.sum() + self.log_marginal(rows, m, t).sum() + seating, m, t

    def split_merge(self) -> None:
        classes, rng = np.arange(len(self.n)), self.rng
        first = rng.choice(classes)
        nearest = np.argsort(((self.centre - self.centre[first]) ** 2).sum(1))
        second = nearest[int(len(classes) ** rng.random())]
        a, b = self.parent[[first, second]]
        involved = (self.parent == a) | (self.parent == b)
        free = involved & (classes != first) & (classes != second)
        fits = [
            self.log_marginal(free, *self.estimate(classes == c, 2)[::2]) for c in (first, second)
        ]
        odds, side = np.clip(fits[0] - fits[1], -5, 5), self.parent == a
        if a == b:
            side = classes == first
            side[free] = (rng.random() < 0.5) & (rng.random(len(odds)) < expit(odds))
        by_fit = log_expit(np.where(side[free], odds, -odds)).sum()
        allocation = np.logaddexp(by_fit, 0 if side.sum() == 1 else -np.inf) - np.log(2)

        slots = (None, None, a) if a == b else (a, b, None)
        one, two, union = map(self.candidate, (side, involved & ~side, involved), slots)
        for_split = one[0] + two[0] - union[0] - allocation
        if -rng.exponential() < (for_split if a == b else -for_split):
            self.m, self.t = np.vstack([self.m, one[1]]), np.vstack([self.t, one[2]])
            self.m[b], self.t[b] = (two if a == b else union)[1:]
            self.parent[side] = len(self.m) - 1 if a == b else b
            used, self.parent = np.unique(self.parent, return_inverse=True)
            self.m, self.t = self.m[used], self.t[used]

    def update_classes(self) -> None:
        m, share = self.m[self.parent], self.n / (self.nu + self.n)
        gap = self.centre - m
        rate = (self.alpha / self.t)[self.parent] + self.half_scatter + self.nu * share / 2 * gap**2
        self.precision = self.gamma(self.alpha + self.n / 2, rate) / rate
        self.mean = m + share * gap + self.normal(m) / np.sqrt((self.nu + self.n) * self.precision)
