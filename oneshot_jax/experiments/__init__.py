"""What `oneshot reproduce` and `oneshot benchmark` do, for notebooks and scripts."""

from ._runs import benchmark, reproduce

# isort: split
# These are not public. The folders above this one use them.
from ._benchmark import benchmark_text
from ._runs import reproduction_text

__all__ = ["benchmark", "reproduce"]
