"""A search as people write it in a mail program, turned into IMAP's."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from imapclient.datetime_util import format_criteria_date

from automation.refusal import Refusal

LONGEST = 500
FIELDS = {"": "TEXT", "from": "FROM", "to": "TO", "cc": "CC", "subject": "SUBJECT"}
DATES = ("since", "after", "before", "on")
MARGIN = timedelta(2)  # IMAP compares whole days, in a zone of the server's choosing.
FLAGS = {"unread": "UNSEEN", "read": "SEEN", "flagged": "FLAGGED", "starred": "FLAGGED"}
_TERM = re.compile(r'(-(?=\S))?(?:([A-Za-z_]+):(?!//) ?)?(?:["“]([^"”]*)["”]|(\S+))')


class Days(NamedTuple):
    """The person's own, from `first` up to `end`."""

    first: date | None
    end: date | None
    is_negated: bool

    def holds(self, day: date) -> bool:
        return ((self.first or date.min) <= day < (self.end or date.max)) != self.is_negated


@dataclass
class Query:
    folder: str = "INBOX"
    ascii: list[str] = field(default_factory=lambda: ["UNDELETED"])  # quoted here
    other: list[str] = field(default_factory=list)  # for the library to send as literals
    days: list[Days] = field(default_factory=list)  # `ascii` has them with a margin


def read_query(text: str) -> Query:
    if len(text) > LONGEST:
        raise Refusal(f"a query has at most {LONGEST} characters")
    query = Query()
    for minus, key, phrase, word in _TERM.findall(re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)):
        key, value, negation = key.lower(), phrase or word, ["NOT"] if minus else []
        if not key and word in ("AND", "*"):
            continue
        if key == "in" and not minus:
            query.folder = value
        elif key == "is" and value.lower() in FLAGS:
            query.ascii += [*negation, FLAGS[value.lower()]]
        elif key in DATES:
            query.days.append(days := _days(key, _day(value), bool(minus)))
            query.ascii += [] if days.is_negated else around(days.first, days.end)
        elif key not in FIELDS or (not key and word == "OR"):
            term = f"{key}:{value}" if key else value
            raise Refusal(f"'{term}' is not understood; put it in quotes to look for that text")
        elif value.isascii():
            query.ascii += [*negation, FIELDS[key], '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"']
        else:
            query.other += [*negation, FIELDS[key], value]
    return query


def imap_day(day: date) -> str:
    return str(format_criteria_date(day).decode())


def around(first: date | None, end: date | None) -> list[str]:
    """Criteria that take in those days in any zone."""
    since = ["SINCE", imap_day(first - MARGIN)] if first else []
    return since + (["BEFORE", imap_day(end + MARGIN)] if end else [])


def _days(key: str, day: date, is_negated: bool) -> Days:
    if key == "on":
        return Days(day, day + timedelta(1), is_negated)
    return Days(None, day, False) if (key == "before") != is_negated else Days(day, None, False)


def _day(text: str) -> date:
    with suppress(ValueError):
        if 1900 <= (day := date.fromisoformat(text.replace("/", "-"))).year <= 2200:
            return day
    raise Refusal(f"write '{text}' as a date like 2027-01-31")
