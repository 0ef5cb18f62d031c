"""The plots."""

import numpy as np
import pytest
from matplotlib import pyplot

from benchmarks.yardsticks.vectors import calibration_error
from oneshot_jax import TableModel, plots


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_the_tree_shows_every_label_as_typed(model, digits):
    model.relabel({d: rf"$\oops{d}$ [x]" for d in range(7)}).partial_fit(digits.x_pool[:1], ["new"])
    ax = plots.tree(model)
    ax.figure.canvas.draw()
    texts = {text.get_text() for text in ax.texts}
    assert {"new  (1 row)", rf"$\oops0$ [x]  ({model.class_count_[0]} rows)"} <= texts
    assert len(texts) == 8 + len(set(model.super_categories_.values()))


def test_class_images_resemble_the_classs_own_mean_and_variance(fitted, digits):
    _, given = pyplot.subplots(1, 2)
    assert plots.class_images(fitted, 4, ax=given) is given
    means, variances = (
        np.array([moment(digits.x[digits.y == digit], 0) for digit in range(7)])
        for moment in (np.mean, np.var)
    )
    # The default shrinks a class's covariance towards the pooled one, so its picture must lie
    # nearer to the class's own variances than the pooled variances do.
    pooled = np.corrcoef(variances.mean(0), variances[4])[0, 1]
    bounds = 0.98, 0.9 if fitted.preset == "paper" else pooled
    for ax, truths, least in zip(given, (means, variances), bounds, strict=True):
        likeness = np.corrcoef(ax.images[0].get_array().ravel(), truths)[0, 1:]
        assert likeness.argmax() == 4
        assert likeness[4] > least
    with pytest.raises(ValueError, match="64 features do not make"):
        plots.class_images(fitted, 4, shape=(3, 5))
    with pytest.raises(ValueError, match="not among the classes"):
        plots.class_images(fitted, 9)


def test_the_reliability_diagram_states_the_calibration_error(fitted, digits):
    x, y = digits.x_test[digits.y_test < 7], digits.y_test[digits.y_test < 7]
    error = calibration_error(fitted.predict_proba(x).max(1), fitted.predict(x) == y)
    assert f"{error:.3f}" in plots.reliability(fitted, digits.x_test, digits.y_test).get_title()


def test_predictions_are_drawn_over_their_images_with_the_mistakes_named(fitted, digits):
    x = digits.x_test[fitted.novelty_proba(digits.x_test) < 0.2][:7]
    answers, images = fitted.explain(x), x.reshape(-1, 8, 8)
    panels = plots.predictions(fitted, x, images, [*answers["label"][:6], 77])
    titles = [f"{row.label}, {row.probability:.0%}" for row in answers.itertuples()]
    assert [ax.get_title() for ax in panels] == [*titles[:6], titles[6] + "\ntruly 77"]
    np.testing.assert_array_equal([ax.images[0].get_array() for ax in panels], images)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        plots.predictions(fitted, x, images[:6])


def test_the_graph_dashes_the_near_deterministic_edge(people):
    names = {"country": r"$\oops$ [x]"}
    ax = plots.graph(TableModel().fit(people.rename(columns=names)))
    ax.figure.canvas.draw()
    at = {text.get_position(): text.get_text() for text in ax.texts if text.get_text()}
    lines = {
        frozenset([at[arrow.xyann], at[arrow.xy]]): arrow.arrow_patch.get_linestyle()
        for arrow in ax.texts[len(at) :]
    }
    assert lines == {
        frozenset([names["country"], "language"]): "--",
        frozenset(["hair", "eyes"]): "-",
    }
