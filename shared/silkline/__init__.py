"""Silkline: a web crawler and search engine.

The names in `__all__` are the whole Python API. Every submodule is internal.
"""

from typing import TYPE_CHECKING

from silkline.errors import SilklineError, UsageError

if TYPE_CHECKING:
    from silkline.engine.api import Engine

__all__ = ["Engine", "SilklineError", "UsageError"]


def __getattr__(name: str) -> object:
    """Loads `Engine` when it is asked for, since every helper process imports this package and has no use for it."""
    if name != "Engine":
        raise AttributeError(f"module 'silkline' has no attribute {name!r}")
    from silkline.engine.api import Engine

    return Engine


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
