"""Puts off the work of importing a package that a library imports and a command may never use."""

import importlib.util
import sys
from typing import Any


def defer_import(name: str) -> None:
    """Makes the package free to import. Its code runs when a name in it is first read.

    `importlib.util.LazyLoader` would not do: an `import` statement is enough to wake its modules.
    """
    if name in sys.modules or not (spec := importlib.util.find_spec(name)) or not spec.loader:
        return
    module, loader = importlib.util.module_from_spec(spec), spec.loader
    # Importing a part of a package reads this name, and needs the package's own code to have run.
    path = vars(module).pop("__path__")

    def first_read(attribute: str) -> Any:
        del vars(module)["__getattr__"]
        module.__path__ = path
        loader.exec_module(module)
        return getattr(module, attribute)

    vars(module)["__getattr__"] = first_read
    sys.modules[name] = module
