"""Saved files name classes by their public paths, so that the private modules are free to move.

They also name ``new_instance``, which must therefore stay here.
"""

import copyreg
import functools
import pkgutil
import sys
from typing import Any


def new_instance(path: str, *arguments: Any) -> Any:
    """An instance of the class at a public path, for pickle to fill with its saved state."""
    kind = pkgutil.resolve_name(path)
    return kind.__new__(kind, *arguments)


def publish(package: str) -> None:
    """Have pickle refer to everything in a package's ``__all__`` through that package."""
    module = sys.modules[package]
    for name in module.__all__:
        item = getattr(module, name)
        if isinstance(item, type):
            # inspect finds the source of a class through its __module__, so that has to stay.
            copyreg.pickle(item, functools.partial(_reduce, f"{package}:{name}"))
        else:
            item.__module__ = package


def _reduce(path: str, instance: Any) -> Any:
    _, (_, *arguments), *state = instance.__reduce_ex__(2)
    return new_instance, (path, *arguments), *state
