# %% [markdown]
# # Train an encoder of your own
#
# The classifier can only be as good as its features. Here a small network learns features from
# invented symbols, through the classifier's own head. It is then tested on other symbols, from one
# drawing each.

# %% [markdown]
# On Colab, choose a GPU under *Runtime > Change runtime type*, and JAX will use it. The next cell
# installs the package if it is missing. Give it the project's URL, as `git+https://...`, or leave
# that empty to upload a wheel or a zip of the project.

# %% tags=["set-up"]
import importlib.util
from pathlib import Path

SOURCE = ""  # @param {type: "string"}

if importlib.util.find_spec("oneshot_jax") is None:
    from google.colab import files

    SOURCE = SOURCE or Path(next(iter(files.upload()))).resolve().as_uri()
    # %pip install --quiet "oneshot-jax @ $SOURCE"

import jax

print("Running on", jax.devices()[0].device_kind)

# %% tags=["parameters"]
SYMBOLS = 300  # @param {type: "integer"}
EPOCHS = 60  # @param {type: "integer"}

# %% [markdown]
# ## The data
#
# A symbol is a path through five points, and each drawing of it has a shaky hand. To use your own
# data, set `X` to an array with an input in each row, and `y` to the labels.

# %%
import copy

import jax.numpy as jnp
import numpy as np
import optax
from matplotlib import pyplot

from oneshot_jax import OneShotClassifier, metric
from oneshot_jax.features import JaxEncoder

rng = np.random.default_rng(0)
paths = rng.uniform(2, 10, (SYMBOLS + 20, 5, 2))


def drawn(labels: np.ndarray) -> np.ndarray:
    points = paths[labels] + rng.normal(0, 0.35, (len(labels), 5, 2))
    points += rng.uniform(-1.5, 1.5, (len(labels), 1, 2))
    ink = np.concatenate(np.linspace(points[:, :-1], points[:, 1:], 8), 1)
    across, down = np.exp(-((ink[..., None] - np.arange(12)) ** 2)).transpose(2, 0, 1, 3)
    return np.tanh(down.swapaxes(1, 2) @ across).reshape(len(labels), -1)


y = np.arange(SYMBOLS).repeat(16)
new = np.arange(SYMBOLS, SYMBOLS + 20)
X, examples, tests = drawn(y), drawn(new), drawn(new.repeat(25))

figure, grid = pyplot.subplots(4, 16, figsize=(10, 2.8))
for axis, image in zip(grid.flat, X, strict=False):
    axis.imshow(image.reshape(12, 12), cmap="Greys")
    axis.set_axis_off()
figure.suptitle("Each row is one symbol")
pyplot.show()

# %% [markdown]
# ## The network
#
# Any function `apply(weights, inputs)` will do, such as a Flax module's. It must give a row of
# features for each input, and that row must not depend on the other inputs.


# %%
def apply(weights: list, x: jax.Array) -> jax.Array:
    for matrix in weights[:-1]:
        x = jax.nn.gelu(x @ matrix)
    return x @ weights[-1]


shapes = (X.shape[1], 256), (256, 256), (256, 32)
start = [rng.normal(0, shape[0] ** -0.5, shape) for shape in shapes]

# %% [markdown]
# ## Train it
#
# `JaxEncoder` draws episodes of look-alike classes from the sampled tree. It holds some rows and
# classes out, which tell it when to stop, and which keep the classifier's probabilities calibrated.

# %%
model = OneShotClassifier(encoder=JaxEncoder(apply, start, epochs=EPOCHS)).fit(X, y)
model.encoder_.history_.round(2)

# %% [markdown]
# ## Twenty new symbols, from one drawing each


# %%
def one_shot(model: OneShotClassifier) -> float:
    taught = copy.copy(model).partial_fit(examples, new).remove_classes(model.classes_)
    return taught.score(tests, new.repeat(25))


accuracy = {"Pixels": one_shot(OneShotClassifier().fit(X, y)), "Trained encoder": one_shot(model)}
_, axis = pyplot.subplots(figsize=(6, 1.8), layout="constrained")
axis.bar_label(axis.barh(list(accuracy), list(accuracy.values())), fmt="{:.0%}", padding=3)
axis.set(xlim=(0, 1.1), xlabel="Accuracy among twenty new symbols")
pyplot.show()

# %% [markdown]
# ## Or write the loop yourself
#
# `metric.episode_loss` is a pure function, so it fits into any training code. Its parameters come
# from a classifier that was fitted to the network's present features. Fit that again whenever the
# features have changed much.

# %%
params = OneShotClassifier().fit(np.asarray(apply(start, X)), y).to_jax()
optimiser = optax.adam(1e-3)


@jax.jit
def step(weights: list, state: optax.OptState, pairs: jax.Array) -> tuple:
    def loss(weights: list) -> jax.Array:
        support, query = (apply(weights, pairs[:, side]) for side in (0, 1))
        labels = jnp.arange(len(pairs))
        return metric.episode_loss(params, support, labels, query, labels)

    value, gradient = jax.value_and_grad(loss)(weights)
    change, state = optimiser.update(gradient, state)
    return optax.apply_updates(weights, change), state, value


weights, state, losses = start, optimiser.init(start), []
for _ in range(400):
    rows = [rng.permutation(np.flatnonzero(y == c))[:2] for c in rng.permutation(np.unique(y))[:32]]
    weights, state, value = step(weights, state, X[np.array(rows)])
    losses.append(float(value))
pyplot.plot(losses)
pyplot.gca().set(xlabel="Step", ylabel="Log loss of the episode")
pyplot.show()
