"""Images, arrays and tables, to and from files. Only the labelled images are public."""

from ._sets import LabelledImages, load_images
from ._tfds import msr_cambridge

# isort: split
# These are not public. The folders above this one use them.
from ._arrays import read_arrays
from ._cells import commonest, folded, is_blank, spaced, tidied, without_gaps
from ._dates import Dates, read_dates
from ._folders import is_image, list_images, subfolder
from ._header import counts_rows
from ._images import Images, as_list, rgb
from ._letter_case import case_matters, note_joined, spellings
from ._limits import MOST_COLUMNS
from ._numbers import (
    NumberStyle,
    as_number,
    as_numbers,
    decimal_marks,
    split_amount,
    usual_unit,
    without_unit,
)
from ._rows import Layout, NoRows
from ._sets import is_set_name
from ._sheets import SUFFIXES, Sheet, read_sheet
from ._text import read_text
from ._workbook_edits import edit_workbook, mark_workbook
from ._writing import as_csv, is_formula, write_rows

__all__ = ["LabelledImages", "load_images", "msr_cambridge"]
