# %% [markdown]
# # A new digit from one image
#
# The classifier learns the digits 0 to 7. Then it is shown one 8, and never a 9.

# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from oneshot_jax import OneShotClassifier, plots

images, labels = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(images, labels, stratify=labels, random_state=0)
model = OneShotClassifier().fit(X[y < 8], y[y < 8])

# %% [markdown]
# One image is enough to place the new class among digits that resemble it.

# %%
model.partial_fit(X[y == 8][:1], [8])
plots.tree(model)

# %% [markdown]
# One image has no variance. The 8 inherits a metric from its relatives: white pixels are expected
# to vary, and count least.

# %%
plots.class_images(model, 8)
eights = y_test == 8
print(f"It recognises {model.score(X_test[eights], y_test[eights]):.0%} of the other 8s.")

# %% [markdown]
# The 9s belong to no known class, and look far more novel than the familiar digits. So do the 8s:
# one example covers little of a class.

# %%
answers = model.explain(X_test)
print(answers.groupby(y_test)["novelty"].mean().round(2))

# %% [markdown]
# Among known classes, the probabilities can be taken at face value.

# %%
plots.reliability(model, X_test, y_test)
