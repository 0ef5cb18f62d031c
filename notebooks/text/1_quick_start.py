# %% [markdown]
# # A new digit from one image
#
# The classifier learns the digits 0 to 7. Then it is shown one 8, and never a 9.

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

# %% [markdown]
# ## Eight familiar digits
#
# The first fit spends most of its time compiling.

# %%
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from oneshot_jax import OneShotClassifier, plots

images, labels = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(images, labels, stratify=labels, random_state=0)
model = OneShotClassifier().fit(X[y < 8], y[y < 8])

# %% [markdown]
# ## One 8
#
# One image is enough to place the new class among digits that resemble it.

# %%
model.partial_fit(X[y == 8][:1], [8])
plots.tree(model)
pyplot.show()

# %% [markdown]
# One image has no variance. The 8 inherits a metric from its relatives: white pixels are expected
# to vary, and count least.

# %%
plots.class_images(model, 8)
pyplot.show()
eights = y_test == 8
print(f"It recognises {model.score(X_test[eights], y_test[eights]):.0%} of the other 8s.")

# %% [markdown]
# ## None of these
#
# The 9s belong to no known class, and look far more novel than the familiar digits. So do the 8s:
# one example covers little of a class.

# %%
novelty = model.explain(X_test).groupby(y_test)["novelty"].mean()
novelty.plot.bar(rot=0, xlabel="True digit", ylabel="Mean probability of no known class")
pyplot.show()

# %% [markdown]
# ## Can the probabilities be trusted?
#
# Points on the dashed line are right as often as they claim to be. Large ones hold most images.

# %%
plots.reliability(model, X_test, y_test)
pyplot.show()
