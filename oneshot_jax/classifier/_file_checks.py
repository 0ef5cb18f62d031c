"""What a classifier's file must be like, beyond being whole, for its answers to mean anything."""

import math
from typing import Any

import numpy as np

from .._core import Arrays, Spec, check_arrays, is_list_of, require
from ..hierarchy import Exponential, Gamma, Prior
from ..metric import UNUSED
from ._arguments import checked_model

_TINY = math.ulp(0)
# Scaled rows are clipped, so nothing that is made from them comes near these.
_FAR, _MOST_ROWS = 1e12, 2**48
# A variance of zero may have been rounded to this.
_ZERO = -1e-3
_LABEL_KINDS = "USfiubMm"


def _location(axes: str) -> Spec:
    return Spec(axes, low=-_FAR, high=_FAR)


def _draw(axes: str, low: float = 0) -> Spec:
    # Under a vague prior, a draw may underflow or overflow in a model that answers well.
    return Spec(axes, low=low, high=math.inf)


def _index(axes: str, along: str, absent: bool = False) -> Spec:
    return Spec(axes, "i", -1 if absent else 0, along)


# By key in the file. An array that is not listed need only be finite.
_SPECS = {
    "problem.label": Spec("classes", _LABEL_KINDS),
    "problem.moments.size": Spec("classes", "i", 1, _MOST_ROWS),
    "problem.moments.mean": _location("classes features"),
    "problem.moments.scatter": Spec("classes features", low=_ZERO),
    "problem.learns_tree": Spec("", "b"),
    "state.mean": _draw("classes features", -math.inf),
    "state.precision": _draw("classes features"),
    "state.groups.mean": _draw("slots features", -math.inf),
    "state.groups.precision": _draw("slots features"),
    "state.groups.alpha": _draw("slots features |"),
    "state.parent": _index("classes", "slots"),
    "state.hyper.scale": _draw("features"),
    **{
        f"state.hyper.{name}": _draw("") for name in ("nu", "tau0", "a0", "alpha0", "concentration")
    },
    "predictor.scaling.origin": Spec("features"),
    "predictor.bounds.low": Spec("features"),
    "predictor.bounds.high": Spec("features"),
    "predictor.bounds.margin": Spec("features", low=0, high=math.inf),
    "predictor.bounds.is_spoilt": Spec("features", "b"),
    "predictor.scaling.unit": Spec("features |", low=_TINY),
    "predictor.parent": _index("classes", "names"),
    "predictor.plug_in": Spec("", "b"),
    "predictor.frozen.groups.mean": _location("groups+1 features"),
    "predictor.frozen.groups.precision": Spec("groups+1 features", low=0),
    "predictor.frozen.groups.alpha": Spec("groups+1 features", low=0),
    "predictor.frozen.nu": Spec("groups+1 features", low=0),
    "predictor.frozen.log_share": Spec("groups+1", low=-math.inf, high=-_ZERO),
    "predictor.frozen.variance_floor": Spec("", low=0),
    "predictor.embedding.origin": _location("features |"),
    "predictor.embedding.transform": _location("features embedded"),
    "predictor.embedding.cushion": Spec("", low=0),
    "predictor.embedding.radius": Spec("", low=_TINY),
    "predictor.metric.level": Spec("components", "i", -1, 2),
    "predictor.metric.size": Spec("components", low=0),
    "predictor.metric.mean_sum": _location("components embedded"),
    "predictor.metric.axes": Spec("used rank embedded", "fi", -127, 127),
    "predictor.metric.narrow": Spec("", low=0, high=1),
    "predictor.metric.sphere": Spec("", low=0, high=1),
    "predictor.extent.weight": _location("embedded"),
    "predictor.extent.axes": _location("extent embedded"),
    "predictor.extent.slope": Spec("", low=0, high=_FAR),
    "predictor.extent.offset": _location(""),
    "predictor.metric.within": Spec("components rank+1", low=_ZERO),
    "predictor.metric.total": Spec("components rank+1", low=_ZERO),
    "predictor.metric.signal": Spec("", low=_ZERO),
    "predictor.taught": Spec("classes", "b"),
    "predictor.own": _index("classes", "components", absent=True),
    "predictor.cold": Spec("", "b"),
    "predictor.on_sphere": Spec("", "b"),
    "predictor.length": Spec("", low=0),
    "predictor.split_gain": Spec(""),
    "predictor.trust": Spec("", low=1e-3, high=1),
    "ledger.label": Spec("prototypes", _LABEL_KINDS),
    "ledger.group": _index("prototypes", "names", absent=True),
    "ledger.source": _index("prototypes", "classes", absent=True),
    "ledger.moments.size": Spec("prototypes", "i", 0, _MOST_ROWS),
    "ledger.moments.mean": _location("prototypes embedded"),
    "ledger.moments.scatter": Spec("prototypes embedded", low=_ZERO),
    "ledger.anchor": _location("prototypes embedded"),
}


def check_contents(header: dict[str, Any], arrays: Arrays) -> None:
    """Raises ValueError unless the header and the arrays, once migrated, fit together.

    Settings are left until they are used: `set_params` takes any value, and `save` keeps it.
    """
    require(isinstance(header["settings"], dict), "it has no settings")
    features, names, groups = header["features"], header["feature_names"], header["group_names"]
    require(type(features) is int and features > 0, f"it has {features!r} features")
    require(
        names is None or is_list_of(names, str, features), "its feature_names do not fit its arrays"
    )
    require(
        is_list_of(groups, str | int) and len(set(groups)) == len(groups),
        "its group_names are not a list of distinct names",
    )
    known = {"features": features, "names": len(groups)}
    require(header["predictor"] in ("metric", "conjugate"), "its kind of predictor is unknown")
    if header["predictor"] == "conjugate":
        known |= {"embedded": features, "groups": int(arrays["predictor.parent"].max()) + 1}
    constants = {key: _location("") for key in arrays if key.startswith("predictor.constants.")}
    check_arrays(arrays, constants | _SPECS, **known)

    label = arrays["ledger.label"]
    require(np.all(label[:-1] <= label[1:]), "its labels are out of order")
    require(arrays["ledger.moments.size"].any(), "it has no examples")
    if "predictor.metric.level" in arrays:
        level, axes = arrays["predictor.metric.level"], arrays["predictor.metric.axes"]
        require(arrays["predictor.parent"].max() < len(level) - 1, "a group has no component")
        require(0 < np.sum(level != UNUSED) == len(axes), "a component has no axes")


def checked_fitted_prior(prior: Any) -> Prior:
    require(
        isinstance(prior, Prior) and all(map(_is_quantity, prior)), f"its fitted_prior is {prior}"
    )
    return checked_model("default", prior, None)[0]


def _is_quantity(value: Any) -> bool:
    if isinstance(value, Gamma | Exponential):
        return all(map(_is_quantity, value))
    return isinstance(value, int | float)
