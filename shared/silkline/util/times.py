from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """The one form in which a time is shown or exported."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
