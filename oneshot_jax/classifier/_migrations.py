"""Brings the contents of an older classifier's file to the latest version."""

from typing import Any

import numpy as np

from .._core import Arrays, require
from ..metric import UNUSED
from ._bounds import Bounds
from ._fitting import GAUSSIAN_ALPHA, unlimited_extent, usual_split_gain


def migrated(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """An older model is a special case of the latest, and so gives the answers that it gave."""
    if header["version"] < 2:
        gain = np.array(usual_split_gain(arrays["ledger.moments.mean"].shape[1]))
        header, arrays = header | {"encoder": None}, arrays | {"predictor.split_gain": gain}
    if header["version"] < 3 and header["predictor"] == "metric":
        arrays = arrays | _as_gaussian(arrays)
    if header["predictor"] == "metric":
        # Only a model that learned from a pile has another.
        arrays = {"predictor.trust": np.array(1.0)} | arrays
    return header, arrays


def _as_gaussian(arrays: Arrays) -> Arrays:
    """All classes have one spread, and no rows are near-duplicates, absurd or foreign."""
    features, embedded = arrays["predictor.embedding.transform"].shape
    axes, level = arrays["predictor.metric.axes"], arrays["predictor.metric.level"]
    require(axes.shape[:1] == level.shape, "predictor.metric.axes does not fit the rest")
    bounds, extent = Bounds.unlimited(features), unlimited_extent(embedded)
    return {
        "predictor.metric.axes": axes[level != UNUSED],
        "predictor.metric.narrow": np.array(0, np.float32),
        "predictor.constants.alpha": np.array(GAUSSIAN_ALPHA, np.float32),
        "predictor.constants.novelty_doubt": np.array(0, np.float32),
        "predictor.metric.sphere": np.array(0, np.float32),
        **{f"predictor.bounds.{field}": value for field, value in bounds._asdict().items()},
        **{f"predictor.extent.{field}": value for field, value in extent._asdict().items()},
    }
