"""A form says in `was_NAME` what each field first showed, so that saving it cannot undo a change made meanwhile."""

from collections.abc import Iterable

from silkline.web.call import Call


def edited(call: Call, names: Iterable[str]) -> list[str]:
    return [name for name in names if call.text(name).strip() != call.parameters.get(f"was_{name}")]
