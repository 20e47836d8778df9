"""Runs a step of one project's upkeep so that its failure harms no other project."""

import logging
from collections.abc import Callable
from contextlib import suppress

from silkline.db import Cursor, Database
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.model.stored_formats import NewerDataError
from silkline.projects import setbacks
from silkline.projects.setbacks import Step

log = logging.getLogger(__name__)

_MAX_REASON_LENGTH = 200
_DIED = "its process died or ran out of time"


def attempt(
    database: Database, project_id: int, step: Step, work: Callable[[Cursor], bool], *, counts_deaths: bool = False
) -> bool:
    """Does `work` in a transaction, unless it is backing off or the project is set aside. Says whether it did anything.

    With `counts_deaths`, an attempt that is never heard from has failed. That suits Lambda, and not a machine
    whose user may stop the process at any time.
    """

    def guarded(cursor: Cursor) -> bool:
        if counts_deaths:
            setbacks.hold(cursor, project_id, step)
        elif not setbacks.is_due(cursor, project_id, step):
            return False
        worked = work(cursor)
        if worked or counts_deaths:
            setbacks.clear(cursor, project_id, step)
        return worked

    if counts_deaths and not database.retrying(lambda cursor: _announce(cursor, project_id, step)):
        return False
    try:
        return database.retrying(guarded)
    except (DatabaseUnavailableError, NewerDataError, ReopenedError) as error:
        if counts_deaths:
            with suppress(SilklineError), database.transaction() as cursor:
                setbacks.excuse(cursor, project_id, step)
        if not isinstance(error, ReopenedError):
            raise
    except Exception as error:
        reason = _reason(error)
        is_bug = not isinstance(error, SilklineError)
        log.error("%s failed in project %s: %s", step, project_id, reason, exc_info=is_bug)
        database.retrying(lambda cursor: setbacks.note_failure(cursor, project_id, step, reason))
    return False


def _announce(cursor: Cursor, project_id: int, step: Step) -> bool:
    if not (setbacks.try_hold(cursor, project_id, step) and setbacks.is_due(cursor, project_id, step)):
        return False
    if setbacks.was_cut_off(cursor, project_id, step):
        setbacks.note_failure(cursor, project_id, step, _DIED)
        if project_id in setbacks.set_aside(cursor):
            return False
    setbacks.note_attempt(cursor, project_id, step)
    return True


def _reason(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0]
    # Our own messages go on to a fix, which gives way to that for a project set aside.
    cause = line.partition(": ")[0] if isinstance(error, SilklineError) else f"{type(error).__name__}: {line}"
    return "".join(filter(str.isprintable, cause[:_MAX_REASON_LENGTH]))


class ReopenedError(Exception):
    """A closing crawl was taken up again, so the step that was under way is rolled back."""


def not_set_aside(cursor: Cursor, project_ids: list[int]) -> list[int]:
    aside = setbacks.set_aside(cursor) if project_ids else {}
    return [project_id for project_id in project_ids if project_id not in aside]
