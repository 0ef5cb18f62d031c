# %% [markdown]
# # NumPyro, NUTS and ArviZ
#
# The hierarchy is a NumPyro model, and its Gibbs sampler is a NumPyro kernel. So the sampler can be
# checked against NUTS, which shares none of its code, and both can be read with ArviZ.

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
DRAWS = 1000  # @param {type: "integer"}

# %% [markdown]
# ## One problem, two samplers
#
# The data are Fisher's three species of iris. NUTS cannot move a tree, so it is fixed: setosa is
# alone, and the other two share a super-category.

# %%
import arviz
import pandas as pd
from matplotlib import pyplot
from numpyro.infer import MCMC, NUTS
from sklearn.datasets import load_iris

from oneshot_jax import hierarchy

x, y = load_iris(return_X_y=True)
stats = hierarchy.class_stats((x - x.mean(0)) / x.var(0).mean() ** 0.5, y, 3)
problem = stats, hierarchy.Prior(), [0, 1, 1]
settings = {
    "num_warmup": DRAWS // 2,
    "num_samples": DRAWS,
    "num_chains": 2,
    "chain_method": "vectorized",
    "progress_bar": False,
}

gibbs = MCMC(hierarchy.GibbsKernel(), **settings)
gibbs.run(jax.random.key(0), *problem)

# %% [markdown]
# NUTS gets the model as it is written. With so few classes the upper levels make a funnel, in which
# it may diverge.

# %%
nuts = MCMC(NUTS(hierarchy.numpyro_model, target_accept_prob=0.9), **settings)
nuts.run(jax.random.key(0), *problem)
print(nuts.get_extra_fields()["diverging"].sum(), "divergences")

# %% [markdown]
# ## Do they agree?
#
# Here are both posteriors for the length of a petal, in standard units.

# %%
draws = {"Gibbs": gibbs.get_samples(), "NUTS": nuts.get_samples()}
titles = {
    "mean": "Virginica's mean",
    "precision": "Virginica's precision",
    "group_mean": "Its super-category's mean",
}
_, panels = pyplot.subplots(1, 3, figsize=(10, 3), layout="constrained")
for panel, (site, title) in zip(panels, titles.items(), strict=True):
    petals = [each[site][:, -1, 2] for each in draws.values()]
    panel.hist(petals, 30, histtype="step", label=list(draws))
    panel.set(title=title, yticks=[])
panels[0].legend()
pyplot.show()

# %% [markdown]
# ## Have they converged?
#
# R-hat should be near one. `ess_bulk` is how many independent draws the chains are worth.

# %%
posteriors = {
    name: arviz.from_numpyro(run, log_likelihood=False)
    for name, run in {"Gibbs": gibbs, "NUTS": nuts}.items()
}
top = ["nu", "tau0", "concentration"]
summary = pd.concat({name: arviz.summary(p, var_names=top) for name, p in posteriors.items()})
summary[["mean", "sd", "ess_bulk", "r_hat"]]

# %%
arviz.plot_trace(posteriors["Gibbs"], var_names=top)
pyplot.tight_layout()
pyplot.show()

# %% [markdown]
# For a fitted `OneShotClassifier` or `TableModel`, `oneshot_jax.diagnose(model)` makes checks like
# these and gives a verdict in words, and `model.to_arviz()` gives the draws.
