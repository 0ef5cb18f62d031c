"""A progress bar that appears only on a terminal."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from rich.console import Console

# Only the outermost of nested bars is shown.
_SHOWING = threading.Lock()


@contextlib.contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances a bar on standard error, which is erased at the end."""
    console = Console(stderr=True)
    if not console.is_terminal or not _SHOWING.acquire(blocking=False):
        yield lambda steps: None
        return
    try:
        from rich.progress import Progress

        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _SHOWING.release()
