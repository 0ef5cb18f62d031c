"""Quick forms of the benchmarks on real data."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks import cold_start, discovery, new_classes, trees
from benchmarks.yardsticks import awkward, vectors
from oneshot_jax import OneShotClassifier
from oneshot_jax.experiments._reproduce import folds, models, tasks

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(5))
def test_the_mnist_tree(real_data, seed):
    groups = trees.as_text(trees.fitted_tree(*real_data.mnist("test", 150), seed)).split()
    assert "479" in groups
    assert any(set("358") <= set(group) for group in groups)


def test_the_cifar_tree_resembles_the_superclasses(real_data):
    tree = trees.fitted_tree(*real_data.embeddings("cifar100_dinov2"), 0)
    assert adjusted_rand_score(real_data.cifar_superclasses(), tree) >= 0.45


def test_the_paper_preset_reaches_the_papers_auroc(real_data):
    for split in ("train", "test"):
        images = real_data.path(f"images/mnist_{split}.npz").parent
    task = tasks.load_task(tasks.DESIGNS["mnist"]._replace(sweeps=50), str(images), 0)
    areas = []
    for digit in range(10):
        fold = models.Fold(task, digit, [])
        fold = fold._replace(episodes=list(fold.rows_of(digit)[:10, None]))
        scores = models._hierarchy(models._fitted(fold, preset="paper")).scores(fold)
        areas.append(
            folds.areas(folds.rankings(scores)["posterior"], task.y[task.is_test] == digit)
        )
    assert np.mean(areas) >= 0.85


def test_the_default_beats_the_strongest_peer_and_is_calibrated(real_data):
    x, y = real_data.embeddings("banking77_minilm")
    task = vectors.split(x, y, 0)
    peer, ours = (
        vectors.figures(task, *vectors.whitened_tuned(task)),
        new_classes.our_figures(x, y, 0),
    )
    assert ours[0]["log_loss"] < 0.88 * peer["log_loss"]
    assert ours[0]["harmonic"] > peer["harmonic"] + 0.01
    assert ours[0]["novelty_auroc"] > peer["novelty_auroc"] + 0.015
    for figures in ours:
        assert figures["ece"] <= 0.06
        assert max(figures["novelty_ece_before"], figures["novelty_ece"]) <= 0.08
    assert np.all(np.diff([figures["log_loss"] for figures in ours]) < 0)


def test_off_topic_texts_stay_novel_after_growth(real_data):
    flagged = awkward.grown()
    assert flagged["foreign"] >= 0.85
    assert flagged["known"] <= 0.1


def test_a_class_of_near_duplicates_keeps_its_other_members(real_data):
    found = awkward.narrow()
    assert found["accuracy"] >= found["simpleshot"] - 0.01


def test_discovery_beats_kmeans_that_is_told_the_count(real_data):
    task = vectors.split(*real_data.embeddings("banking77_minilm"), 0)
    model = OneShotClassifier().fit(task.x, task.y)
    found = discovery.discovery_figures(model, task)
    assert found["accuracy"] > found["told_kmeans"] + 0.05
    assert 0.5 < found["count_ratio"] < 2
    assert found["known_called_new"] < 0.1
    assert discovery.sharpening_figures(model, task)["new_rise"] > 0.05


def test_many_small_classes_of_mixed_sizes_match_simpleshot(real_data):
    x, y = real_data.embeddings("banking77_minilm")
    assert cold_start.lead_over_simpleshot(x, y, (1, 2, 3), 0) > -1


@pytest.mark.parametrize("sizes", cold_start.SIZES)
def test_a_cold_start_matches_simpleshot(real_data, sizes):
    assert cold_start.lead_over_simpleshot(*real_data.mnist("test", 150), sizes, 0) > -1
