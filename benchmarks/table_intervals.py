"""Whether the table model's intervals hold what they claim, alone and under Rubin's rules.

python -m benchmarks.table_intervals [coverage | rubin [TABLES]]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from benchmarks.yardsticks import mixed
from oneshot_jax import TableModel

SLOPE, IMPUTATIONS = 0.5, 20


def coverage(name: str) -> float:
    """The share of the `mixed` yardstick's hidden numbers inside their 90% intervals.

    It is a mean over the columns with more than 20 values, since an interval over a few values must
    hold more than it claims.
    """
    table, shares = mixed.load(name), []
    for seed in (0, 1):
        hidden = table.notna() & (np.random.default_rng(seed).random(table.shape) < 1 / 7)
        gappy = table.mask(hidden)
        model = TableModel().fit(gappy)
        for column in (c for c in mixed.numbers(table) if table[c].nunique() > 20):
            ends = model.predict_quantiles(gappy[hidden[column]], column, [0.05, 0.95])
            shares.append(table[column][hidden[column]].between(ends[0.05], ends[0.95]).mean())
    return float(np.mean(shares))


def simulated(rng: np.random.Generator, cause: str, rows: int = 200) -> pd.DataFrame:
    """A table with gaps, in which y has the slope `SLOPE` on x, given w and the group.

    Either a fifth of all cells are gaps, or x is often a gap where the outcome y is high.
    """
    group = rng.integers(3, size=rows)
    w = rng.normal(size=rows)
    x = 0.5 * w + 0.4 * group + rng.normal(size=rows)
    y = SLOPE * x + 0.5 * w - 0.5 * group + 0.7 * rng.normal(size=rows)
    table = pd.DataFrame({"x": x, "w": w, "y": y, "group": np.array(list("abc"))[group]})
    if cause == "chance":
        return table.mask(rng.random(table.shape) < 0.2)
    return table.assign(x=table.x.mask(rng.random(rows) < expit(2 * y - 0.5)))


def slope_of(table: pd.DataFrame) -> tuple[float, float]:
    """The least-squares slope on x, and its variance."""
    design = pd.get_dummies(table.drop(columns="y"), dtype=float).to_numpy()
    slopes, (residual,), *_ = np.linalg.lstsq(design, table.y)
    noise = residual / (len(design) - len(slopes))
    return slopes[0], noise * np.linalg.inv(design.T @ design)[0, 0]


def pooled_slope(tables: list[pd.DataFrame]) -> tuple[float, float]:
    """By Rubin's rules: the slope, and half the width of its 95% interval."""
    slopes, variances = np.transpose([slope_of(table) for table in tables])
    between = (1 + 1 / len(tables)) * slopes.var(ddof=1)
    total = variances.mean() + between
    freedom = (len(tables) - 1) * (total / between) ** 2
    return slopes.mean(), stats.t(freedom).ppf(0.975) * total**0.5


def rubin(cause: str, tables: int) -> str:
    found = []
    for seed in range(tables):
        table = simulated(np.random.default_rng(seed), cause)
        found.append(pooled_slope(TableModel().fit(table).imputations(table, IMPUTATIONS)))
    slope, half = np.transpose(found)
    covered = np.mean(np.abs(slope - SLOPE) <= half)
    return f"covers {covered:.3f}, mean slope {slope.mean():.3f}, mean half width {half.mean():.3f}"


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    if sys.argv[1:2] != ["rubin"]:
        shares = pd.Series({name: coverage(name) for name in mixed.SETS})
        print(shares.round(3).to_dict(), f"mean {shares.mean():.3f}", flush=True)
    if sys.argv[1:2] != ["coverage"]:
        for cause in ("chance", "outcome"):
            print(f"Gaps by {cause}:", rubin(cause, int([*sys.argv[2:], 200][0])), flush=True)


if __name__ == "__main__":
    main()
