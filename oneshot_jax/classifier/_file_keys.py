"""The name in a classifier's file of each array of its record. These names never change."""

from .._core import ArrayMap
from ..hierarchy import State
from ._conjugate_predictor import ConjugatePredictor
from ._fitted import TrainingSet
from ._metric_predictor import MetricPredictor
from ._prototypes import Prototypes

# This one is made when the file is read, and is not in it.
UNPACKED_AXES = "unpacked axes"

PROTOTYPE_KEYS = ArrayMap(
    Prototypes,
    {
        "ledger.label": "label",
        "ledger.group": "group",
        "ledger.source": "source",
        "ledger.moments.size": "moments.size",
        "ledger.moments.mean": "moments.mean",
        "ledger.moments.scatter": "moments.scatter",
        "ledger.anchor": "anchor",
    },
)
TRAINING_KEYS = ArrayMap(
    TrainingSet,
    {
        "problem.label": "label",
        "problem.moments.size": "moments.size",
        "problem.moments.mean": "moments.mean",
        "problem.moments.scatter": "moments.scatter",
        "problem.learns_tree": "learns_tree",
    },
)
STATE_KEYS = ArrayMap(
    State,
    {
        "state.parent": "parent",
        "state.mean": "mean",
        "state.precision": "precision",
        "state.groups.mean": "groups.mean",
        "state.groups.precision": "groups.precision",
        "state.groups.alpha": "groups.alpha",
        "state.hyper.nu": "hyper.nu",
        "state.hyper.tau0": "hyper.tau0",
        "state.hyper.a0": "hyper.a0",
        "state.hyper.scale": "hyper.scale",
        "state.hyper.alpha0": "hyper.alpha0",
        "state.hyper.concentration": "hyper.concentration",
    },
)
CONJUGATE_KEYS = ArrayMap(
    ConjugatePredictor,
    {
        "predictor.scaling.origin": "scaling.origin",
        "predictor.scaling.unit": "scaling.unit",
        "predictor.frozen.groups.mean": "frozen.groups.mean",
        "predictor.frozen.groups.precision": "frozen.groups.precision",
        "predictor.frozen.groups.alpha": "frozen.groups.alpha",
        "predictor.frozen.nu": "frozen.nu",
        "predictor.frozen.log_share": "frozen.log_share",
        "predictor.frozen.variance_floor": "frozen.variance_floor",
        "predictor.plug_in": "plug_in",
        "predictor.parent": "parent",
    },
)
METRIC_KEYS = ArrayMap(
    MetricPredictor,
    {
        "predictor.bounds.low": "bounds.low",
        "predictor.bounds.high": "bounds.high",
        "predictor.bounds.margin": "bounds.margin",
        "predictor.bounds.is_spoilt": "bounds.is_spoilt",
        "predictor.extent.weight": "extent.weight",
        "predictor.extent.axes": "extent.axes",
        "predictor.extent.slope": "extent.slope",
        "predictor.extent.offset": "extent.offset",
        "predictor.scaling.origin": "scaling.origin",
        "predictor.scaling.unit": "scaling.unit",
        "predictor.embedding.origin": "embedding.origin",
        "predictor.embedding.transform": "embedding.transform",
        "predictor.embedding.radius": "embedding.radius",
        "predictor.metric.level": "metric.level",
        "predictor.metric.size": "metric.size",
        "predictor.metric.mean_sum": "metric.mean_sum",
        "predictor.metric.axes": "packed_axes",
        UNPACKED_AXES: "metric.axes",
        "predictor.metric.narrow": "metric.narrow",
        "predictor.metric.sphere": "metric.sphere",
        "predictor.constants.alpha": "constants.alpha",
        "predictor.metric.within": "metric.within",
        "predictor.metric.total": "metric.total",
        "predictor.metric.signal": "metric.signal",
        "predictor.constants.group_share": "constants.group_share",
        "predictor.constants.signal": "constants.signal",
        "predictor.constants.group_weight": "constants.group_weight",
        "predictor.constants.class_weight": "constants.class_weight",
        "predictor.constants.scale": "constants.scale",
        "predictor.constants.few_scale": "constants.few_scale",
        "predictor.constants.few_offset": "constants.few_offset",
        "predictor.constants.novelty_scale": "constants.novelty_scale",
        "predictor.constants.novelty_offset": "constants.novelty_offset",
        "predictor.constants.novelty_few_offset": "constants.novelty_few_offset",
        "predictor.constants.novelty_doubt": "constants.novelty_doubt",
        "predictor.parent": "parent",
        "predictor.own": "own",
        "predictor.on_sphere": "on_sphere",
        "predictor.length": "length",
        "predictor.split_gain": "split_gain",
        "predictor.trust": "trust",
        "predictor.embedding.cushion": "embedding.epsilon",
        "predictor.constants.within_trust": "constants.within_weight",
        "predictor.constants.between_trust": "constants.between_weight",
        "predictor.constants.softening": "constants.temperature",
        "predictor.constants.late_scale": "constants.added_scale",
        "predictor.constants.late_offset": "constants.added_offset",
        "predictor.taught": "is_base",
        "predictor.cold": "uncalibrated",
    },
)
