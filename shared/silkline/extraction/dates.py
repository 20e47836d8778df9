import email.utils
import re
from contextlib import suppress
from datetime import date

_YEAR_FIRST = re.compile(r"\s*(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)")


def parse_date(text: str) -> date | None:
    """The day in an ISO, PDF or HTTP date. Forms that differ between countries are not guessed."""
    with suppress(ValueError, OverflowError):
        if found := _YEAR_FIRST.match(text):
            return date(*map(int, found.groups()))
        return email.utils.parsedate_to_datetime(text).date()
    return None
