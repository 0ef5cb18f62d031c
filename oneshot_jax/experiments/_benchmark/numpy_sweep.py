"""The default prior's sweep in float32 NumPy: the baseline for `hierarchy.step`.

It makes the same moves, vectorised over features and groups. It holds only the groups in use, so
it pays for no spare slots, and its splits and merges read only the classes that they concern.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit

from ... import hierarchy
from ...hierarchy import num_blocks, num_visits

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
        self.slots = len(state.groups.mean)
        self.concentration = float(state.hyper.concentration)

    def sweep(self) -> None:
        self.visit_classes()
        self.update_groups()
        self.update_hyper()
        places = self.places(self.centre, (self.n / 2 + 1) / (self.half_scatter + 1 / self.scale))
        self.split_merge(places)
        self.reassign(places)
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

    def visit_classes(self) -> None:
        size, total, weighted = self.sums(len(self.m) + 1)
        base = self.a0 * self.scale
        for c in self.rng.permutation(len(self.n))[: num_visits(*self.mean.shape)]:
            mean, precision = self.mean[c], self.precision[c]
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
        return self.alpha * np.log(rate).sum(-1) - (self.alpha + n[:, 0] / 2) * np.log(
            rate + squares
        ).sum(1)

    def places(self, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
        rows = float(np.exp(np.log(self.n).mean()))
        unit = np.sqrt(self.nu * rows / (self.nu + rows) * self.scale)
        log_unit = (self.alpha * rows / (2 * self.alpha + rows)) ** 0.5
        return np.hstack([unit * mean, log_unit * np.log(precision / self.scale)])

    def leaders(self) -> tuple[np.ndarray, np.ndarray]:
        priority, highest = self.rng.random(len(self.n)), np.zeros(len(self.m))
        np.maximum.at(highest, self.parent, priority)
        return priority == highest[self.parent], highest

    def reassign(self, places: np.ndarray) -> None:
        if len(self.m) == 1:
            return
        (is_leader, highest), centres = self.leaders(), self.places(self.m, self.t)
        log_weight = np.log(self.rng.gamma(np.bincount(self.parent)) * highest)
        guess = places @ centres.T + (log_weight - np.einsum("kd,kd->k", centres, centres) / 2)
        offer = np.maximum((1 + (guess.max(1, keepdims=True) - guess) / 12) ** -6, 1e-15)
        slot, classes = np.arange(len(self.m)), np.arange(len(offer))
        total = np.cumsum(offer * (slot != self.parent[:, None]), 1)
        new = (total <= self.rng.random((len(total), 1)) * total[:, -1:]).sum(1)
        before, after = (
            self.log_marginal(slice(None), self.m[k], self.t[k])
            + log_weight[k]
            - np.log(offer[classes, k] * (offer * (slot != k[:, None])).sum(1))
            for k in (self.parent, new)
        )
        moves = ~is_leader & (-self.rng.exponential(size=len(new)) < after - before)
        self.parent = np.where(moves, new, self.parent)

    def estimate(self, rows: np.ndarray) -> tuple[Any, ...]:
        n, centre, half_scatter = self.n[rows], self.centre[rows], self.half_scatter[rows]
        weight, m, t, variance = self.nu * n / (self.nu + n), 0 * self.scale, self.scale, 0.0
        for _ in range(3):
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
        centre, variance, typical, shape = self.estimate(rows)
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

    def split_merge(self, places: np.ndarray) -> None:
        rng, count, share = self.rng, num_blocks(self.slots), min(1, self.slots / len(self.n))
        candidate = self.leaders()[0] | (rng.random(len(self.n)) < share)
        pool = np.flatnonzero(candidate)
        seconds = rng.choice(pool, 2 * count)
        distance = np.einsum("cd,cd->c", places, places) - 2 * places[seconds] @ places.T
        pairs, taken = list[tuple[int, int]](), set[int]()
        for second, far in zip(seconds, distance, strict=True):
            others = rng.permutation(pool[pool != second])
            reach = rng.random() ** 2 if pairs else min(2 * rng.random(), 1)
            others = others[: max(1, rng.binomial(len(others), len(pool) ** -reach))]
            if len(others):
                first = others[far[others].argmin()]
                groups = set(self.parent[[first, second]])
                pairs += [(first, second)] * taken.isdisjoint(groups)
                taken |= groups
        for first, second in pairs[:count]:
            self.attempt(first, second, places, candidate / share)

    def allocate(self, places: np.ndarray, first: int, second: int) -> np.ndarray:
        """Each of these places' log odds of going with the first, after two steps of 2-means."""
        means = places[[first, second]]
        for step in range(3):
            direction = means[0] - means[1]
            odds = places @ direction - means.sum(0) @ direction / 2
            if step < 2:
                side = odds > 0
                side[[first, second]] = True, False
                member = np.array([side / side.sum(), ~side / (~side).sum()], F32)
                means = member @ places
        return np.clip(2 * self.rng.random() ** 4 * odds, -6, 6)

    def attempt(self, first: int, second: int, places: np.ndarray, factor: np.ndarray) -> None:
        classes, rng = np.arange(len(self.n)), self.rng
        a, b = self.parent[[first, second]]
        involved = (self.parent == a) | (self.parent == b)
        free = involved & (classes != first) & (classes != second)
        anchors = np.searchsorted(classes[involved], [first, second])
        odds = self.allocate(places[involved], *anchors)[free[involved]]
        side = self.parent == a
        if a == b:
            side = classes == first
            kind = rng.random()
            side[free] = kind < 0.125 if kind < 0.25 else rng.random(len(odds)) < expit(odds)
        by_fit = log_expit(np.where(side[free], odds, -odds)).sum() + np.log(0.75)
        alone = int(side[free].all()) + int(not side[free].any())
        allocation = np.logaddexp(by_fit, np.log(alone / 8) if alone else -np.inf)

        slots = (None, None, a) if a == b else (a, b, None)
        parts = side, involved & ~side, involved
        one, two, union = map(self.candidate, parts, slots)
        anchoring = np.log([factor[part].mean() for part in parts]) @ [1, 1, -1]
        for_split = one[0] + two[0] - union[0] + anchoring - allocation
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
