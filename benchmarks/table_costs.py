"""The table model's time and memory, each from a cold start in a process of its own."""

import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from oneshot_jax import TableModel
from oneshot_jax.cli import app

from . import data
from .errors import injected, orders
from .timing import cold_seconds, peak_gigabytes

WIDE_KINDS = ("planted", "independent", "many_values", "gaps")
CASES = (
    "nobel85",
    "alarm_1000",
    "hospital_dirty",
    *(f"{rows},12,{values}" for values in (4, 15, 200) for rows in (10_000, 100_000)),
    "1000000,12,4",
    *(f"{kind}:{columns}" for columns in (100, 200) for kind in WIDE_KINDS),
    "flights_dirty:",
    "orders:50000",
)


def planted(rows: int, columns: int, values: int | np.ndarray) -> pd.DataFrame:
    """Each column is a random function of two earlier ones, except in three rows of ten."""
    rng, codes = np.random.default_rng(0), np.zeros((columns, rows), np.int16)
    sizes = np.broadcast_to(values, columns)
    for column, size in enumerate(sizes):
        parents = rng.choice(column, min(column, 2), replace=False)
        follows = rng.integers(size, size=sizes[parents])[tuple(codes[parents])]
        is_noise = rng.random(rows) < (0.3 if column else 1)
        codes[column] = np.where(is_noise, rng.integers(size, size=rows), follows)
    return pd.DataFrame(codes.T).astype("category")


def wide(kind: str, columns: int, rows: int = 500) -> pd.DataFrame:
    """Columns of four values, except that with `many_values` a third have 40 or 150."""
    rng = np.random.default_rng(1)
    if kind == "independent":
        table = pd.DataFrame(rng.integers(4, size=(rows, columns)))
    else:
        values = rng.choice([2, 3, 5, 10, 40, 150], columns) if kind == "many_values" else 4
        table = planted(rows, columns, values)
    table = table.astype(int).map("v{}".format).add_prefix("c")
    return table.mask(rng.random(table.shape) < 0.01) if kind == "gaps" else table


def to_check(kind: str, size: str) -> pd.DataFrame:
    if kind == "orders":
        table = orders(int(size), 5000)
        return table.assign(**injected(table[["zip", "city", "state", "product"]], "typos", 0.01))
    return wide(kind, int(size)) if size else data.table(kind)


def check(case: str) -> None:
    """`oneshot table check`, with an empty cache of kernels."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jax.config.update("jax_compilation_cache_dir", str(folder / "kernels"))
        to_check(*case.split(":")).to_csv(folder / "table.csv", index=False)
        start = time.perf_counter()
        arguments = ["table", "check", str(folder / "table.csv"), "-o", str(folder / "found.csv")]
        if app(arguments, standalone_mode=False):
            sys.exit(f"The check of {case} failed.")
    print(f"{case}: check {time.perf_counter() - start:.1f} s, {peak_gigabytes():.2f} GB, ", end="")


def main() -> None:
    if len(sys.argv) == 1:
        for case in CASES:
            print(f"{cold_seconds('table_costs', case):.0f} s with imports", flush=True)
        return
    case = sys.argv[1]
    if ":" in case:
        check(case)
        return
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
