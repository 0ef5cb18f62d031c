"""From a stream of rows to a fitted record: the tree is sampled, and then the metric is learned."""

from .calibration import GAUSSIAN_ALPHA, default_constants
from .components import split_gain, usual_split_gain
from .extent import unlimited_extent
from .fit import fit_classifier
from .held_out import held_out_scorers
from .metric import whitened_by_labels
from .sample import scaled_sample
from .tree import padded_start, rounded, starting_tree, with_room
from .whitening import FEW_FEATURES, unwhitened
