"""The trees found on real data, and the gap between chains begun from opposite ends.

python -m benchmarks.trees
"""

import itertools

import jax
import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import data
from oneshot_jax import OneShotClassifier, hierarchy

SEEDS = range(5)


def fitted_tree(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    model = OneShotClassifier(predictive="student_t", random_state=seed).fit(x, y)
    return np.array(list(model.super_categories_.values()))


def as_text(tree: np.ndarray) -> str:
    return " ".join("".join(map(str, np.flatnonzero(tree == k))) for k in dict.fromkeys(tree))


def report_gap(x: np.ndarray, y: np.ndarray) -> None:
    classes, prior = y.max() + 1, hierarchy.Prior()
    stats = hierarchy.class_stats((x - x.mean(0)) / np.sqrt(x.var(0).mean()), y, classes)

    def chain(seed: int, start: np.ndarray) -> np.ndarray:
        init_key, run_key = jax.random.split(jax.random.key(seed))
        state = hierarchy.init(init_key, stats, prior, start)
        return np.asarray(hierarchy.run(run_key, state, stats, prior, 200)[0].parent)

    together = [chain(seed, np.zeros(classes, int)) for seed in SEEDS]
    apart = [chain(seed + len(SEEDS), np.arange(classes)) for seed in SEEDS]
    for name, trees in (("one group", together), ("singletons", apart)):
        agreement = np.mean(
            [adjusted_rand_score(*pair) for pair in itertools.combinations(trees, 2)]
        )
        groups = [len(set(tree)) for tree in trees]
        print(f"  from {name}: groups {groups}, Rand index among them {agreement:.2f}")
    across = np.mean([adjusted_rand_score(*pair) for pair in itertools.product(together, apart)])
    print(f"  Rand index between the two starts {across:.2f}")


def main() -> None:
    x, y = data.mnist("test", 150)
    print("MNIST:", [as_text(fitted_tree(x, y, seed)) for seed in SEEDS])
    report_gap(x, y)
    (x, y), truth = data.embeddings("cifar100_dinov2"), data.cifar_superclasses()
    scores = [adjusted_rand_score(truth, fitted_tree(x, y, seed)) for seed in SEEDS]
    print("CIFAR-100, adjusted Rand index with the superclasses:", np.round(scores, 3))
    report_gap(x, y)


if __name__ == "__main__":
    main()
