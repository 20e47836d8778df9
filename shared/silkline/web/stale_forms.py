"""A form says in `was_NAME` what each field first showed, so that saving it cannot undo a change made meanwhile."""

from collections.abc import Iterable

from silkline.web.context import RequestContext


def edited(context: RequestContext, names: Iterable[str]) -> list[str]:
    """Those of `names` whose value differs from what the form first showed."""
    return [name for name in names if context.params.text(name).strip() != context.params.values.get(f"was_{name}")]
