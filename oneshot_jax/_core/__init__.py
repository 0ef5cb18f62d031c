"""What every other folder may use. Nothing here knows of either model."""

import importlib
from typing import TYPE_CHECKING, Any

from .archive import ArrayMap, Arrays, check_replaceable, read_archive, write_archive
from .arviz import imported_arviz, inference_data
from .compiling import unoptimised
from .linalg import matmul, row_of, row_sums
from .padding import evenly_spaced, in_tiles, pad, padded_size, row_chunks, row_tile, slices, tiles
from .products import gram, principal_axes, product
from .progress_bar import progress
from .random import (
    draw_choice,
    draw_gamma,
    draw_gumbel,
    draw_normal,
    draw_uniform,
    seeded_keys,
    slice_log_ratio,
    subkeys,
    uniform_pair,
)
from .regrouping import draw_blocks, free_slots, regroup
from .replacement import locked, replacing
from .schema import Spec, check_arrays, is_list_of, require
from .special import (
    LOG_2PI,
    deviance,
    gamma_peak,
    log1p,
    log_beta,
    log_gamma_of_log,
    log_normal,
    stirling_error,
    sum_log_beta,
)
from .threads import SWAP_LOCK, edit_lock

if TYPE_CHECKING:
    from .mcmc import Sweeps


def __getattr__(name: str) -> Any:
    # NumPyro is loaded only for those who use it.
    if name == "Sweeps":
        return importlib.import_module(".mcmc", __name__).Sweeps
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
