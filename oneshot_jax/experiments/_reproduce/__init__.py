"""Rebuilds the tables and figures of Salakhutdinov et al. (2010) from images."""

from .figures import reproduction_figures
from .folds import run_folds
from .report import caption, paper_text, reproduction_summary
from .tasks import DESIGNS, load_task
