import email.utils
import re
from contextlib import suppress
from datetime import date, datetime

_YEAR_FIRST = re.compile(r"\s*(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)")


def parse_date(text: str) -> date | None:
    """The day in an ISO, PDF or HTTP date. Forms that differ between countries are not guessed."""
    with suppress(ValueError, OverflowError):
        if found := _YEAR_FIRST.match(text):
            return date(*map(int, found.groups()))
        return email.utils.parsedate_to_datetime(text).date()
    return None


def parse_typed_date(text: str) -> date | None:
    """As a person or a spreadsheet writes it. None if it could be two days, like 01/02/2024, or is none."""
    from dateutil import parser

    if found := parse_date(text):
        return found
    if len(text) < 50 and re.search(r"\d{4}\D|\D\d{4}", text):
        with suppress(ValueError, OverflowError):
            orders = (True,) if re.match(r"\d\d?\.\d", text) else (True, False)
            default = datetime(2000, 1, 1)
            days = {parser.parse(text, default=default, dayfirst=first, ignoretz=True).date() for first in orders}
            return days.pop() if len(days) == 1 else None
    return None
