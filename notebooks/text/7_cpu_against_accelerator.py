# %% [markdown]
# # The CPU against an accelerator
#
# The same kernels run on a CPU, a GPU or a TPU. This notebook times them on the CPU and on whatever
# accelerator is present, in one run, on data that it makes itself. With no accelerator it says so,
# and reports the CPU.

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
# The full run takes a few minutes. `QUICK` uses sizes too small to tell devices apart.

# %% tags=["parameters"]
QUICK = False  # @param {type: "boolean"}

# %%
from IPython.display import Image, display

from oneshot_jax import experiments

results = experiments.benchmark("speeds", quick=QUICK)
display(Image("speeds/speed.png"))

# %% [markdown]
# ## How to read it
#
# - **Steady time** is for one step, once the kernel is compiled. A sweep's size is classes by
#   features, and the number of rows does not matter. The crosses are the same moves in NumPy.
# - **Compiling** is paid once for each shape of data. For a small fit it is most of the wait.
# - **Peak memory** is what XLA sets aside for the kernel's inputs, outputs and working space.
# - **Bandwidth reached** is the least that a step must read and write, over what the device's
#   memory could move in that time. A small share means that arithmetic, or waiting for the last
#   step of a loop, is the limit.
# - **Effective samples** compare Gibbs with NUTS, whose draws cost more and are worth different
#   amounts.
#
# The table below also counts each step's launches of kernels, turns of loops, and waits for the
# host. An accelerator has the most to offer where a step does much work between them.

# %%
print(Path("speeds/tables.txt").read_text("utf-8"))

# %% [markdown]
# `speeds/results.json` holds the same figures. In a terminal, `oneshot benchmark` makes all three.
