# %% [markdown]
# # From your own pile to a classifier
#
# You have a pile of messages or photographs, and no labels. The classifier chooses a few for you to
# label, learns from those and from the rest of the pile, and then asks again. It downloads an
# encoder of about 90 MB, which turns each input into a vector.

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
# ## The pile
#
# Set `PILE` to a CSV file with a column `text`, or to a folder of photographs. On Colab, upload it
# in the *Files* pane, or mount your Drive. Set `EACH_ROUND` to about the number of classes that
# you expect, or more.

# %% tags=["parameters"]
PILE = ""  # @param {type: "string"}
EACH_ROUND = 5  # @param {type: "integer"}

# %% [markdown]
# Without a pile, made-up messages to a bank stand in. They are far tidier than real ones.

# %%
import pandas as pd
from IPython.display import display
from matplotlib import pyplot
from PIL import Image, ImageOps

from oneshot_jax import OneShotClassifier, features, plots

made_up = {
    "lost card": ["I can't find my card", "my card was stolen", "I left my card in a taxi"],
    "exchange rate": ["what is the euro rate", "what do dollars cost", "I need to change yen"],
    "late transfer": ["my transfer is late", "the money I sent never arrived", "my wire is stuck"],
    "signing in": ["I forgot my password", "I can't sign in", "my login code never comes"],
    "closing an account": ["close my account", "I want to shut my account"],
}
frames = ["{}", "Hello, {}.", "{}, please help", "Quick one: {}", "Good morning, {}", "{}, thanks"]
truth = {f.format(text): name for name, texts in made_up.items() for text in texts for f in frames}

has_photos = bool(PILE) and Path(PILE).is_dir()
if has_photos:
    endings = (".jpg", ".jpeg", ".png", ".webp")
    pile = pd.Series(sorted(p for p in Path(PILE).rglob("*") if p.suffix.lower() in endings))
elif PILE:
    pile = pd.read_csv(PILE, dtype=str)["text"].dropna().reset_index(drop=True)
else:
    pile = pd.Series(list(truth))

# %% [markdown]
# With an `encoder`, the classifier takes texts or images in every method. It takes the encoder's
# vectors too, so a pile that is used several times need be encoded only once.

# %%
encoder = features.ImageEncoder() if has_photos else features.TextEncoder()
model = OneShotClassifier(encoder=encoder)
X = encoder.transform(pile)

# %% [markdown]
# ## Label a few, twice
#
# Type a label for each input, or nothing to pass over it. For texts, use names that say what a
# class is about, since a name serves as one more example. The made-up messages label themselves.


# %%
def ask(item: str | Path) -> str | None:
    if not PILE:
        return truth[item]
    if has_photos:
        display(ImageOps.contain(ImageOps.exif_transpose(Image.open(item)), (256, 256)))
    return input("Label: " if has_photos else f"{item}\nLabel: ").strip() or None


answers = {}
for _ in range(2):
    for row in model.suggest(X, EACH_ROUND, asked=X[list(answers)]):
        answers[row] = ask(pile[row])
    labels = pd.Series(answers).dropna()
    model.fit(X[labels.index], labels, unlabelled=X)
    print(f"{len(labels)} labels have found {len(model.classes_)} classes.")

# %% [markdown]
# ## Look at the answers
#
# These are the inputs that the model is least sure of. `novelty` is the probability that an input
# belongs to none of the classes. If many are high, ask again: a class may be missing.

# %%
found = model.explain(X).assign(input=pile)[["input", "label", "probability", "novelty"]]
unsure = found.nsmallest(12, "probability")
if has_photos:
    plots.predictions(model, X[unsure.index], unsure["input"])
else:
    plots.tree(model)
pyplot.show()
unsure.round(2)

# %% [markdown]
# Where one label would be a guess, `predict_set` gives a few that probably hold the right one.

# %%
sets = model.predict_set(X[unsure.index[:3]], coverage=0.95)
[model.classes_[row].tolist() for row in sets]

# %% [markdown]
# ## Add a class, and keep the model
#
# A new class needs one example, and for texts its name will do. The saved model also serves the
# command, as in `oneshot predict mine.oneshot new.csv --html answers.html`. That writes a page on
# which you can look through the answers and correct them.

# %%
if not has_photos:
    model.partial_fit(["mortgage"], ["mortgage"])
    print(model.predict(["Can I get a loan to buy a house?"]))
model.save("mine.oneshot")
