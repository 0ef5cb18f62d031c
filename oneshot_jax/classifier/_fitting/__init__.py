"""From a stream of rows to a fitted record: the tree is sampled, and then the metric is learned."""

from .calibration import GAUSSIAN_ALPHA, default_constants
from .components import split_gain, too_few_to_calibrate, usual_split_gain
from .extent import unlimited_extent
from .fit import fit_classifier
from .held_out import held_out_scorers
from .metric import whitened_by_labels
from .quick_fit import sampled_tree, training_head
from .rehearsal import Rehearsal, ranks_in_class, row_marks, rows_to_hold_out
from .sample import scaled_sample
from .tree import padded_start, rounded, starting_tree, with_room
from .whitening import FEW_FEATURES, unwhitened, whitened_by_default
