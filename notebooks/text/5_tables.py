# %% [markdown]
# # The Randeria problem, and cleaning a table
#
# You meet one traveller from Randeria, who speaks Randerian and has red hair. You expect the next
# to speak Randerian too, but not to have red hair. Maas and Kemp (2009) showed how a Bayes net can
# learn that difference from the other travellers.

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
# ## Two hundred made-up travellers

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot

from oneshot_jax import TableModel, plots

rng = np.random.default_rng(0)
speaks = {
    "Austria": "German",
    "Brazil": "Portuguese",
    "Chile": "Spanish",
    "France": "French",
    "Germany": "German",
    "Italy": "Italian",
    "Portugal": "Portuguese",
    "Spain": "Spanish",
}
people = pd.DataFrame({"country": rng.choice(list(speaks), 200)})
people["language"] = people["country"].map(speaks)
people["hair"] = rng.choice(["black", "brown", "fair", "red"], 200)
blue_eyed = rng.random(200) < np.where(people["hair"] == "fair", 0.8, 0.2)
people["eyes"] = np.where(blue_eyed, "blue", "brown")
people.head()

# %% [markdown]
# The net finds that a country fixes the language, and that hair goes only loosely with eyes.

# %%
net = TableModel().fit(people)
plots.graph(net)
pyplot.show()

# %% [markdown]
# ## One Randerian
#
# One row now settles the language of the next, and says next to nothing about their hair. `UNSEEN`
# stands for any value that the table lacks.

# %%
net.partial_fit({"country": "Randeria", "language": "Randerian", "hair": "red", "eyes": "blue"})
language = net.predict_proba({"country": "Randeria"}, "language").iloc[0]
hair = net.predict_proba({"country": "Randeria"}, "hair").iloc[0]

_, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3), layout="constrained")
language.plot.barh(ax=left, xlim=(0, 1), title="The next Randerian's language")
hair.plot.barh(ax=right, xlim=(0, 1), title="And their hair")
pyplot.show()

# %% [markdown]
# ## Wrong cells
#
# Spoil two cells. No rules are needed to find them, and no clean copy of the table. A Chilean who
# speaks French could be wrong in either cell, so the reason names both, and nothing is suggested.
# `repair` mends the misspelling, and leaves that choice to you.

# %%
dirty = people.copy()
dirty.loc[dirty["country"].eq("Chile").idxmax(), "language"] = "French"
dirty.loc[dirty["hair"].eq("black").idxmax(), "hair"] = "balck"

checker = TableModel().fit(dirty)
suspects = checker.suspects(dirty)
suspects.round(3)

# %%
dirty.compare(checker.repair(dirty, suspects), result_names=("was", "now"))

# %% [markdown]
# ## Gaps
#
# Hide a tenth of the cells, and fill them again. Each fill comes with its probability, so you can
# keep only those that the net is sure of.

# %%
hidden = rng.random(people.shape) < 0.1
filled, confidence = net.impute(people.mask(hidden), return_confidence=True)

sure, right = confidence.to_numpy()[hidden], (filled == people).to_numpy()[hidden]
pyplot.hist([sure[right], sure[~right]], range=(0, 1), stacked=True, label=["right", "wrong"])
pyplot.xlabel("Probability of the fill")
pyplot.ylabel("Cells")
pyplot.legend()
pyplot.show()

# %% [markdown]
# ## Numbers
#
# A fare depends on the country and on the weight of the luggage. One Randerian's fare is enough to
# price the next one's bags, with an interval.

# %%
rate = pd.Series(rng.uniform(5, 50, len(speaks)), list(speaks))
trips = pd.DataFrame({"country": people["country"], "kilos": rng.uniform(5, 30, 200).round(1)})
trips["fare"] = (trips["country"].map(rate) * trips["kilos"] * rng.lognormal(0, 0.05, 200)).round(2)

fares = TableModel().fit(trips).partial_fit({"country": "Randeria", "kilos": 10.0, "fare": 600.0})
bags = pd.DataFrame({"country": "Randeria", "kilos": [5.0, 10.0, 20.0]})
bags.join(fares.predict_quantiles(bags, "fare", [0.05, 0.5, 0.95]))

# %% [markdown]
# `oneshot table check`, `oneshot table repair` and `oneshot table fill` do the same for a
# spreadsheet.
