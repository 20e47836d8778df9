"""Silkline: a web crawler and search engine.

The names in `__all__` are the whole Python API. Every submodule is internal.
"""

from silkline.engine.api import Engine
from silkline.errors import SilklineError, UsageError

__all__ = ["Engine", "SilklineError", "UsageError"]
