"""The yardstick for finding wrong cells, with no rules and no clean table.

- `numbers`: one number in a hundred of a table from mixed.py is spoilt: its decimal point slips, it
  becomes a filler such as -999, or it is replaced by a distant value of its own column. The F1 is
  that of the cells flagged. Real outliers count as false alarms, so 1 is out of reach.
- `flights`: real errors. The F1 is that of the cells changed to the clean value, gaps included.

    python -m benchmarks.yardsticks.errors [SET ...]     # SETs as in mixed.py
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from benchmarks import data
from benchmarks.yardsticks import mixed, vectors
from oneshot_jax import TableModel


def spoilt(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    dirty = table.astype(dict.fromkeys(mixed.numbers(table), float))
    for column in mixed.numbers(table):
        values = table[column].dropna()
        for row in rng.choice(values.index[values != 0], len(table) // 100, replace=False):
            value, gap = values[row], (values - values[row]).abs()
            distant = rng.choice(values[gap >= min(2 * values.std(), gap.max())])
            dirty.at[row, column] = rng.choice([value * 10, value / 10, -999, distant])
    return dirty


def beyond(residual: pd.DataFrame, limit: float) -> pd.DataFrame:
    spread = residual.quantile(0.9) - residual.quantile(0.1)
    return (residual - residual.median()).abs() > limit * spread


def by_column(dirty: pd.DataFrame) -> pd.DataFrame:
    """The usual rule: far from the column's median."""
    return beyond(dirty[mixed.numbers(dirty)], 1.5)


def by_forest(dirty: pd.DataFrame) -> pd.DataFrame:
    """Far from a forest's out-of-bag prediction."""
    filled, residual = mixed.typical(dirty), {}
    for column in mixed.numbers(dirty):
        forest = RandomForestRegressor(40, max_features=0.5, oob_score=True, random_state=0)
        target = filled[column].clip(*filled[column].quantile([0.01, 0.99]))
        forest.fit(pd.get_dummies(filled.drop(columns=column)), target)
        residual[column] = dirty[column] - forest.oob_prediction_
    return beyond(pd.DataFrame(residual), 2.5)


PEERS = (by_column, by_forest)


def project(dirty: pd.DataFrame) -> pd.DataFrame:
    found = TableModel(random_state=0).fit(dirty).suspects(dirty)
    rows = {c: found["row"][found["column"] == c] for c in mixed.numbers(dirty)}
    return pd.DataFrame({c: np.isin(range(len(dirty)), flagged) for c, flagged in rows.items()})


def numbers(method: Callable[[pd.DataFrame], pd.DataFrame], name: str) -> vectors.Figures:
    table = mixed.load(name)
    dirty = spoilt(table, 0)
    wrong = ((dirty != table) & table.notna())[mixed.numbers(table)].to_numpy()
    flagged = method(dirty).to_numpy()
    return {
        "f1": 2 * (wrong & flagged).sum() / (wrong.sum() + flagged.sum()),
        "recall": flagged[wrong].mean(),
    }


def majority(dirty: pd.DataFrame) -> pd.DataFrame:
    """A vote within each flight. It is told which column is the key."""
    times = list(dirty)[3:]
    return dirty.assign(
        **dirty.groupby("flight")[times].transform(lambda cells: cells.mode().min())
    )


def project_repairs(dirty: pd.DataFrame) -> pd.DataFrame:
    model = TableModel(random_state=0).fit(dirty)
    return model.impute(model.repair(dirty))


def repairs(method: Callable[[pd.DataFrame], pd.DataFrame], name: str) -> vectors.Figures:
    clean, dirty = (data.table(f"{name}_{kind}") for kind in ("clean", "dirty"))
    clean, repaired, dirty = (
        frame.fillna("").to_numpy() for frame in (clean, method(dirty), dirty)
    )
    changed = (repaired != dirty) & (clean != "")
    right = changed & (repaired == clean)
    return {"f1": 2 * right.sum() / (changed.sum() + (clean != dirty).sum())}


def main() -> None:
    vectors.show((*PEERS, project), sys.argv[1:] or mixed.SETS, numbers)
    vectors.show((majority, project_repairs), ["flights"], repairs)


if __name__ == "__main__":
    main()
