"""The table model's time and memory, each from a cold start in a process of its own."""

import sys
import time

import numpy as np
import pandas as pd

from oneshot_jax import TableModel

from . import data
from .timing import cold_seconds, peak_gigabytes

CASES = (
    "nobel85",
    "alarm_1000",
    "hospital_dirty",
    *(f"{rows},12,{values}" for values in (4, 15, 200) for rows in (10_000, 100_000)),
    "1000000,12,4",
)


def planted(rows: int, columns: int, values: int) -> pd.DataFrame:
    """Each column is a random function of two earlier ones, except in three rows of ten."""
    rng, codes = np.random.default_rng(0), np.zeros((columns, rows), np.int16)
    for column in range(columns):
        parents = codes[rng.choice(column, min(column, 2), replace=False)]
        follows = rng.integers(values, size=[values] * len(parents))[tuple(parents)]
        is_noise = rng.random(rows) < (0.3 if column else 1)
        codes[column] = np.where(is_noise, rng.integers(values, size=rows), follows)
    return pd.DataFrame(codes.T).astype("category")


def main() -> None:
    if len(sys.argv) == 1:
        for case in CASES:
            print(f"{cold_seconds('table_costs', case):.0f} s with imports", flush=True)
        return
    case = sys.argv[1]
    table = planted(*map(int, case.split(","))) if "," in case else data.table(case)
    start = time.perf_counter()
    model = TableModel().fit(table)
    fitted = time.perf_counter()
    model.predict_proba(table[:100], table.columns[3])
    print(
        f"{case}: fit {fitted - start:.1f} s, first answers {time.perf_counter() - fitted:.1f} s, "
        f"{peak_gigabytes():.2f} GB, ",
        end="",
    )


if __name__ == "__main__":
    main()
