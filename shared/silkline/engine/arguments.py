"""Checks the arguments of `Engine`'s methods against their annotations.

A call that works must not be refused, and Python takes much that an annotation does not name: `facets=1`, `urls=None`,
`depth="none"`. So there are two kinds of misfit. One that cannot work is refused before the method runs. One that
may work (see `_may_work`) is let through, and blamed only if the method then fails on it.

Only types are checked. Whether a text is one of a `Literal`'s choices is for the method to say.
"""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, wraps
from numbers import Number
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from silkline.errors import ArgumentTypeError, SilklineError, UsageError

C = TypeVar("C", bound=type)

_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Mapping: "a mapping",
    Callable: "a function",
}


class _Expected(NamedTuple):
    name: str
    kinds: tuple[Any, ...]  # the members of its annotation
    is_required: bool
    is_setting: bool = False  # one of `**settings`


def checks_arguments(cls: C) -> C:
    """Makes the constructor and each public method raise `ArgumentTypeError` for an argument of the wrong type.

    An annotation in quotes is not checked, so quote only the name that needs it: `Callable[["Report"], None]`.
    `**keywords: Annotated[Any, SomeDataclass]` takes its types from that class's fields.
    """
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, _checked(method))
    return cls


def _checked(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: object, /, *args: Any, **keywords: Any) -> Any:
        positional, rest, named = _expectations(method)
        suspects: list[tuple[_Expected, object]] = []
        values = [
            _check(positional[place] if place < len(positional) else rest, value, suspects)
            for place, value in enumerate(args)
        ]
        for name, value in keywords.items():
            keywords[name] = _check(named.get(name), value, suspects)
        try:
            return method(self, *values, **keywords)
        except Exception as error:
            for expected, _ in suspects:
                if isinstance(error, UsageError) and expected.name in str(error):
                    raise ArgumentTypeError(str(error)) from error
            if suspects and not isinstance(error, SilklineError | OSError):
                raise ArgumentTypeError("; ".join(_complaint(*suspect) for suspect in suspects)) from error
            raise

    return call


@cache
def _expectations(method: Callable[..., Any]) -> tuple[list[_Expected], _Expected | None, dict[str, _Expected]]:
    """What a method wants by position, for its `*args`, and by name."""
    positional, rest, named = [], None, {}
    for parameter in list(inspect.signature(method).parameters.values())[1:]:
        name, hint = parameter.name, parameter.annotation
        expected = _Expected(name, _kinds(hint), parameter.default is parameter.empty)
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = expected
        elif parameter.kind is not parameter.VAR_KEYWORD:
            named[name] = expected
            if parameter.kind is not parameter.KEYWORD_ONLY:
                positional.append(expected)
        elif get_origin(hint) is Annotated:
            for key, kind in get_type_hints(get_args(hint)[1]).items():
                named.setdefault(key, _Expected(key, _kinds(kind | None), is_required=False, is_setting=True))
    return positional, rest, named


def _kinds(hint: Any) -> tuple[Any, ...]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return tuple(dict.fromkeys(kind for member in arguments for kind in _kinds(member)))
    if origin is Literal:
        return tuple(dict.fromkeys(map(type, arguments)))
    if origin is tuple:  # one item may stand for several
        return (*_kinds(arguments[0]), hint)
    return (hint if _item_hint(hint) else origin or hint,)


def _item_hint(kind: Any) -> Any:
    """What a list-like annotation holds, else None."""
    origin = get_origin(kind)
    is_list = isinstance(origin, type) and issubclass(origin, Iterable) and not issubclass(origin, Mapping)
    return get_args(kind)[0] if is_list else None


def _check(expected: _Expected | None, value: Any, suspects: list[tuple[_Expected, object]]) -> Any:
    """Gives the value to pass on."""
    if expected is None or type(value) in expected.kinds:  # nearly every argument
        return value
    if isinstance(value, Iterable) and not isinstance(value, Collection | os.PathLike):
        # Looking at a generator's items uses them up.
        value = list(value) if any(map(_item_hint, expected.kinds)) else value
    if not _fits(value, expected.kinds):
        if not _may_work(expected, value):
            raise ArgumentTypeError(_complaint(expected, value))
        suspects.append((expected, value))
    return value


def _fits(value: Any, kinds: tuple[Any, ...]) -> bool:
    return any(_is_a(value, kind) for kind in kinds)


def _is_a(value: Any, kind: Any) -> bool:
    if item_hint := _item_hint(kind):
        kinds = _kinds(item_hint)
        return isinstance(value, Iterable) and all(type(item) in kinds or _fits(item, kinds) for item in value)
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool)
    if kind is Mapping:
        return hasattr(value, "items")  # as the headers of `http.client` do, which are no Mapping
    return kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type) or isinstance(value, kind)


def _may_work(expected: _Expected, value: object) -> bool:
    """A switch goes by truth, a number comes in many types, and an empty value often stands for the default."""
    if expected.is_setting or bool in expected.kinds:
        return True
    if int in expected.kinds or float in expected.kinds:
        return isinstance(value, Number | str) or _is_empty(value)
    return not expected.is_required and _is_empty(value)


def _is_empty(value: object) -> bool:
    return isinstance(value, NoneType | int | float | str | bytes | list | tuple | dict | set) and not value


def _complaint(expected: _Expected, value: object) -> str:
    """Names the value's type alone, since the value may be a password."""
    given = type(value).__name__
    if isinstance(value, list | tuple | set) and value:
        given += " of " + " and ".join(sorted({type(item).__name__ for item in value}))
    return f"{expected.name} has the type {given}: give {_wanted(expected.kinds)}"


def _wanted(kinds: tuple[Any, ...]) -> str:
    return " or ".join(
        f"a list of {_wanted(_kinds(item))}" if (item := _item_hint(kind)) else _NAMES.get(kind, kind.__name__)
        for kind in kinds
    )
