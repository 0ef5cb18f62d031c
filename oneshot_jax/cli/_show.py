"""The command that lists what a saved model of either kind holds."""

from ._messages import note
from ._options import Destination, ModelFile, Picture
from ._output import PICTURES, TABLES, check_output, emit, save_picture
from ._running import command
from ._table import report_relations


@command
def show(model: ModelFile, *, plot: Picture = None, to: Destination) -> None:
    """List a model's classes, with their examples and super-categories.

    Example: oneshot show animals.oneshot --plot tree.png
    """
    from .. import _workflows
    from ..classifier import classifier_record, warn_if_uncalibrated
    from ..table import TableModel

    check_output(to.output, [model], TABLES)
    check_output(plot, [model], PICTURES)
    fitted = _workflows.load(model)
    if isinstance(fitted, TableModel):
        return report_relations(fitted, 0.5, plot, to)
    encoder = ""
    if fitted.encoder_ is not None:
        name = _workflows.encoder_name(fitted.encoder_)
        is_tuned = name != "conv" and getattr(fitted.encoder_, "weights_", None)
        own = {"texture": "textures of textures", "conv": "a network of its own"}
        encoder = f", through {own.get(name, name)}{' with tuning' if is_tuned else ''}"
    kind = _workflows.kind_of(fitted)
    note(f"A classifier of {kind}{encoder}, with {fitted.n_features_in_:,} features.")
    warn_if_uncalibrated(classifier_record(fitted))
    emit(_workflows.class_report(fitted), to)
    if plot is not None:
        from .. import plots

        save_picture(plots.tree(fitted).figure, plot)
