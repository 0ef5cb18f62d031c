"""The time and memory of a fit and a fill of tables with numbers.

python -m benchmarks.number_costs [warm | ROWS]
"""

import itertools
import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from benchmarks.timing import cold_seconds, peak_gigabytes
from benchmarks.yardsticks import mixed

_REPEATS = 3


def with_gaps(table: pd.DataFrame) -> pd.DataFrame:
    return table.mask(np.random.default_rng(0).random(table.shape) < 1 / 7)


def beside_missforest(name: str) -> str:
    """Medians of runs that take turns, after one that compiles."""
    table, seconds = with_gaps(mixed.load(name)), []
    mixed.project(table)
    for method in (mixed.project, mixed.missforest) * _REPEATS:
        start = time.perf_counter()
        method(table)
        seconds.append(time.perf_counter() - start)
    ours, theirs = np.median(np.reshape(seconds, (-1, 2)), axis=0)
    return f"{name}: ours {ours:.1f} s, MissForest {theirs:.1f} s, ratio {ours / theirs:.2f}"


def planted(rows: int) -> pd.DataFrame:
    """Five categories, and ten numbers that each follow one of them and two earlier numbers."""
    rng, columns, scores = np.random.default_rng(0), {}, [np.zeros(rows)] * 2
    sizes, codes = (200, 20, 6, 3, 2), [np.random.default_rng(1).integers(200, size=rows)]
    for before, size in itertools.pairwise(sizes):
        follows = rng.integers(size, size=before)[codes[-1]]
        codes.append(np.where(rng.random(rows) < 0.3, rng.integers(size, size=rows), follows))
    for index in range(10):
        line, bend = (scores[i] for i in rng.choice(len(scores), 2, replace=False))
        offset = rng.normal(size=sizes[index % 5])[codes[index % 5]]
        score = offset + line + np.sin(2 * bend) + 0.5 * rng.standard_t(6, rows)
        scores.append(score / score.std())
        columns[f"n{index}"] = (100 * (np.exp(scores[-1]) if index % 2 else scores[-1])).round(2)
    return pd.DataFrame(
        columns | {f"c{i}": np.char.add("v", c.astype(str)) for i, c in enumerate(codes)}
    )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    if sys.argv[1:] in ([], ["warm"]):
        for name in mixed.SETS:
            print(beside_missforest(name), flush=True)
    if not sys.argv[1:]:
        few, many = (cold_seconds("number_costs", str(rows)) for rows in (10_000, 100_000))
        print(f"From cold: {few:.0f} and {many:.0f} s, ratio {many / few:.1f}")
    elif sys.argv[1] != "warm":
        table = planted(int(sys.argv[1]))
        gappy = with_gaps(table)
        numbers, filled = mixed.numbers(table), mixed.project(gappy)
        ours, plain = (
            (f[numbers] - table[numbers]).abs().sum() for f in (filled, mixed.typical(gappy))
        )
        print(f"{len(table):,} rows: error {(ours / plain).mean():.3f}, {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
