"""A form says in `was_NAME` what each field first showed, so that saving it cannot undo a change made meanwhile."""

from collections.abc import Iterable

from silkline.web.context import RequestContext


def edited(context: RequestContext, names: Iterable[str]) -> list[str]:
    return [name for name in names if context.text(name).strip() != context.parameters.get(f"was_{name}")]
