# %% [markdown]
# # The paper's MNIST and MSR results
#
# Salakhutdinov, Tenenbaum and Torralba (2010) leave out each class in turn, add it from 1, 2, 4 or
# 20 examples, and measure how well it is then found. This notebook repeats that for every model in
# their tables, and for our default.

# %% [markdown]
# On Colab, choose a GPU under *Runtime > Change runtime type*, and JAX will use it. The next cell
# installs the package if it is missing. Give it the project's URL, as `git+https://...`, or leave
# that empty to upload a wheel or a zip of the project. If Colab then asks to restart, do so.

# %% tags=["set-up"]
import importlib.util
from pathlib import Path

SOURCE = ""  # @param {type: "string"}

if importlib.util.find_spec("oneshot_jax") is None:
    from google.colab import files

    SOURCE = SOURCE or Path(next(iter(files.upload()))).resolve().as_uri()
    # %pip install --quiet "oneshot-jax[tfds] @ $SOURCE"

import jax

print("Running on", jax.devices()[0].device_kind)

# %% [markdown]
# MNIST comes through tensorflow-datasets, unless `MNIST` names a folder with `mnist_train.npz` and
# `mnist_test.npz`. The MSR Cambridge images are for non-commercial use, so you must supply them:
# set `MSR` to `msrcorid.tar.gz`, or to any folder of images by class. `QUICK` leaves out only two
# classes, at small sizes, which is too little to compare with the paper.

# %% tags=["parameters"]
MNIST = ""  # @param {type: "string"}
MSR = ""  # @param {type: "string"}
QUICK = False  # @param {type: "boolean"}

# %% [markdown]
# ## Table 1: digits

# %%
from IPython.display import Image, display

from oneshot_jax import experiments

mnist = experiments.reproduce("mnist", MNIST, "mnist-results", quick=QUICK)

# %% [markdown]
# The 9 is the left-out class here. With the top level learned, the digits fall into groups, and the
# one image of a 9 joins those that resemble it.

# %%
display(Image("mnist-results/tree.png"))

# %% [markdown]
# It inherits their variances, which say what may change without making another digit.

# %%
display(Image("mnist-results/metric-transfer.png"))

# %% [markdown]
# Test images can be ranked by the new class's posterior among all classes, or by its density alone.
# The choice of rule moves the curves more than the choice among the paper's models.

# %%
display(Image("mnist-results/roc.png"))

# %% [markdown]
# Inheriting from the wrong relative does harm.

# %%
display(Image("mnist-results/wrong-metric.png"))

# %% [markdown]
# Here are all the figures, with the published ones in brackets.

# %%
print(Path("mnist-results/tables.txt").read_text("utf-8"))

# %% [markdown]
# ## Table 2: photographs
#
# Each image becomes 46,875 texture features, and all go through the sampler. The full run takes
# over twenty minutes on two cores, and resumes if it is interrupted.

# %%
if MSR:
    msr = experiments.reproduce("msr", MSR, "msr-results", quick=QUICK)
    display(Image("msr-results/retrieval.png"), Image("msr-results/roc.png"))
    print(Path("msr-results/tables.txt").read_text("utf-8"))
else:
    print("Set MSR, above, to run this part.")

# %% [markdown]
# The manual's page *The paper's results* says where ours differ from the published ones, and why.
