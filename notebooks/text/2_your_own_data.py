# %% [markdown]
# # Your own images or texts
#
# A pretrained encoder turns each input into a vector, and the classifier does the rest. Each of the
# two encoders is a download of about 90 MB.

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
# ## Images
#
# Set `PHOTOS` to a folder with a subfolder of images for each class. On Colab, upload it in the
# *Files* pane, or mount your Drive. The last class in alphabetical order plays the new one.

# %% tags=["parameters"]
PHOTOS = ""  # @param {type: "string"}
MESSAGES = ""  # @param {type: "string"}
CROPS = 12

# %% [markdown]
# Without a folder, crops from parts of scikit-learn's two sample photographs stand in. They
# overlap, so they are far easier than real photographs.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

from oneshot_jax import OneShotClassifier, data, features, plots

if PHOTOS:
    images, labels = data.load_images(PHOTOS)
else:
    palace, garden = load_sample_images().images
    parts = {
        "flower": garden[120:350, 190:430],
        "lake": palace[200:320, 380:640],
        "leaves": garden[:, 470:],
        "temple": palace[90:300, 80:290],
        "trees": palace[310:, 380:],
    }
    images = np.concatenate(
        [extract_patches_2d(p, (96, 96), max_patches=CROPS, random_state=0) for p in parts.values()]
    )
    labels = np.repeat(list(parts), CROPS)

# %% [markdown]
# Learn the familiar classes from every other image, and the new class from its first.

# %%
X = features.encode_images(images)
new = max(labels)
train = (labels != new) & (np.arange(len(labels)) % 2 == 0)
example = np.argmax(labels == new)

model = OneShotClassifier().fit(X[train], labels[train])
model.partial_fit(X[[example]], [new])
plots.tree(model)
pyplot.show()

# %% [markdown]
# Here are some of the images that it has not seen, with its answers.

# %%
unseen = np.setdiff1d(np.flatnonzero(~train), example)
print(f"{model.score(X[unseen], labels[unseen]):.0%} of {len(unseen)} unseen images are right.")

shown = np.random.default_rng(0).permutation(unseen)[:12]
plots.predictions(model, X[shown], [images[row] for row in shown], labels[shown])
pyplot.show()

# %% [markdown]
# ## Texts
#
# Set `MESSAGES`, above, to a CSV file with the columns `text` and `label`. Without one, these
# made-up messages to a bank stand in.

# %%
made_up = {
    "lost card": ["I can't find my card", "My wallet was stolen", "I left my card in a taxi"],
    "exchange": ["What is the euro rate?", "Can I buy dollars?", "Is there a fee to change yen?"],
    "transfer": ["My payment hasn't arrived", "How do I send money?", "I paid the wrong person"],
    "sign in": ["I forgot my password", "The app won't let me in", "My login code never comes"],
}
messages = (
    pd.read_csv(MESSAGES, dtype=str, keep_default_na=False)
    if MESSAGES
    else pd.Series(made_up, name="text").explode().rename_axis("label").reset_index()
)
intents = OneShotClassifier().fit(features.encode_text(messages["text"]), messages["label"])

# %% [markdown]
# A new kind of message needs one example. An input that fits no class still gets a label, so read
# its `novelty`. With as few rows as these, the probabilities are too sure: calibrating them takes
# a few dozen.

# %%
intents.partial_fit(features.encode_text("Please close my account"), ["closing"])

asked = ["I want to shut my account down", "Someone took my card", "Will it rain tomorrow?"]
answers = intents.explain(features.encode_text(asked)).set_axis(asked)
answers[["label", "probability", "runner_up", "novelty"]].round(2)

# %% [markdown]
# ## Keep the model
#
# With its encoder attached, the saved model also serves the command:
# `oneshot predict intents.oneshot --text "Where is my card?"`.

# %%
intents.encoder_ = features.TextEncoder()
intents.save("intents.oneshot")
