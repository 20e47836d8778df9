"""The Lambdas' notes to each other: which wake-ups are on their way, and which messages died."""

from silkline.db import Cursor


def claim_wakeup(cursor: Cursor, name: str, seconds: float, *, slack: float = 0) -> bool:
    """Whether to send a wake-up due in `seconds`: not if one will come by then, give or take `slack`."""
    cursor.execute(
        """INSERT INTO wakeups VALUES (%s, clock_timestamp() + %s * interval '1 second')
           ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at
           WHERE wakeups.due_at <= clock_timestamp() OR wakeups.due_at > excluded.due_at + %s * interval '1 second'""",
        (name, seconds, slack),
    )
    return cursor.rowcount > 0


def clear_wakeup(cursor: Cursor, name: str) -> None:
    cursor.execute("DELETE FROM wakeups WHERE name = %s", (name,))


def note_dead_letter(cursor: Cursor, message_id: str, reason: str) -> None:
    cursor.execute("INSERT INTO dead_letters VALUES (%s, %s) ON CONFLICT DO NOTHING", (message_id, reason))


def dead_letters(cursor: Cursor) -> int:
    cursor.execute("SELECT count(*) FROM dead_letters")
    return int(cursor.fetchall()[0][0])


def forget_dead_letters(cursor: Cursor) -> None:
    cursor.execute("DELETE FROM dead_letters")
