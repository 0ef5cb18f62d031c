"""`TableModel`: the estimator, its fitted record and its file, columns, answers and suspects."""

from ._cells import UNSEEN
from ._estimator import TableModel
from ._fitting import ColumnWarning

# isort: split
# These are not public. The folders above this one use them.
from ._cells import MAX_COLUMNS
from ._checking import other_formats
from ._columns import ORDERED, ordered_kind
from ._draws import table_draws
from ._estimator import restored_table, table_record, with_styles
from ._fills import replicated
from ._fitted import FittedTable
from ._posterior import CHAINS_APART

__all__ = ["UNSEEN", "ColumnWarning", "TableModel"]
