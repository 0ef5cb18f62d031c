# %% [markdown]
# # What new kinds are in this pile?
#
# The classifier knows the digits 0 to 6. It is handed unlabelled images of all ten, and is not told
# that three are new, or that any are.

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

# %%
import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.utils import shuffle

from oneshot_jax import OneShotClassifier, plots

images, labels = shuffle(*load_digits(return_X_y=True), random_state=0)
X, y = images[:600], labels[:600]
pile, truth = images[-160:], labels[-160:]
model = OneShotClassifier().fit(X[y < 7], y[y < 7])

# %% [markdown]
# ## Sort the pile
#
# Each new class is placed in the tree, beside the known digits that it resembles, and is shown with
# its most typical images. Their numbers are arbitrary: the largest class comes first.

# %%
found = model.discover(pile)
plots.discovery(model, found, images=pile.reshape(-1, 8, 8))
pyplot.show()

# %% [markdown]
# We know the true digits, so we can mark the result. New classes that look alike, such as small 8s
# and 9s, may come out as one.

# %%
pd.crosstab(truth, found.labels, rownames=["true digit"], colnames=["put in"])

# %% [markdown]
# ## Ask for finer classes
#
# A higher `granularity` makes a new class cheaper. Too many are less trouble than too few, since
# classes that are given one name merge.

# %%
found = model.discover(pile, granularity=2)
plots.discovery(model, found, images=pile.reshape(-1, 8, 8))
pyplot.show()

# %% [markdown]
# ## Name them, and add them
#
# Discovery does not change the model. You would look at each class's typical images and give it a
# name; here the true label of the most typical one stands in for you.

# %%
names = {label: truth[rows[0]] for label, rows in found.typical.items()}
new = found.is_new
model.partial_fit(pile[new], pd.Series(found.labels[new]).map(names))

X_test, y_test = images[600:-160], labels[600:-160]
ConfusionMatrixDisplay.from_estimator(model, X_test, y_test, cmap="Blues", colorbar=False)
pyplot.title(f"{model.score(X_test, y_test):.0%} right, after naming {len(names)} images")
pyplot.show()
