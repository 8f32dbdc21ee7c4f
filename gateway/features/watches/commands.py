"""`/watch`."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from automation.cron import views
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs
from automation.db import Tx
from automation.refusal import Refusal
from automation.sources import names
from automation.times import parse_duration
from automation.watches.looks import USUAL_INTERVAL
from automation.when.schedule import Schedule, ZoneNeeded
from channels.words import escape, tr
from gateway.core import Core
from gateway.intake.commands import Request

MOST_WORDS = 8  # of a schedule
BEFORE = r" (?:before|prima)\b(?: (?:each|every|the) (?:event|meeting)\b)?[\s,:.]*"


def watch(core: Core, jobs: Jobs, tx: Tx, request: Request) -> str:
    if not request.arguments:
        return tr(
            "Say what to watch: a web address, `mail` or `calendar`. Add what to look for if you "
            "want only some of it, as in `/watch example.org/news every 1h anything about trains`."
        )
    source, *rest = request.arguments.split(maxsplit=1)
    source, origin = names.from_chat(source.rstrip(",")), request.origin
    is_calendar = names.read(source)[0] == names.CALENDAR
    zone = core.directory.zone(tx, origin)
    language = core.directory.language(tx, origin.address)
    before, text = _notice("".join(rest)) if is_calendar else (None, "".join(rest))
    schedule, prompt = _timing(text, partial(_repeat, tx.now, zone, language))
    usual = parse_duration(USUAL_INTERVAL)
    schedule = schedule or Schedule.every(usual, tx.now + usual, zone)
    action = Action(Kind.PROMPT if prompt else Kind.TEXT, prompt, watch=source, before=before)
    return escape(views.receipt(jobs.add(tx, origin, schedule, action), tx.now))


def _notice(text: str) -> tuple[float | None, str]:
    """The "30m before" at the start, after a schedule or at the end, and the rest."""
    from automation.when.phrase import whole

    for place in (
        r"()(.{1,30}?)" + BEFORE,
        r"((?:every|ogni) .{1,40}?[\s,]+)(\d+ ?[a-z]+)" + BEFORE,
        r"(.*[\s,])(\d+ ?[a-z]+)" + BEFORE + "$",
    ):
        if found := re.match(place, text, re.IGNORECASE | re.DOTALL):
            with suppress(Refusal):
                if (span := whole(found[2])).keys() == {"delay"}:
                    return span["delay"].at_least, (found[1] + text[found.end() :]).strip(" ,")
    return None, text


def _timing(text: str, read: Callable[[list[str]], Schedule | None]) -> tuple[Schedule | None, str]:
    """The schedule and the rest. "every" may also begin "every new release", which is none."""
    words = text.split()
    starts = [at for at, word in enumerate(words) if word.lower() in ("every", "ogni")]
    for length in range(min(len(words), MOST_WORDS), 0, -1):
        if (length == len(words) or 0 in starts) and (schedule := read(words[:length])):
            return schedule, "".join(text.split(maxsplit=length)[length:])
    last = words[starts[-1] :] if starts else []
    # At the end it takes a figure, or "what I buy every day" would lose its last words.
    if len(last) <= MOST_WORDS and re.search(r"\d", "".join(last)) and (schedule := read(last)):
        return schedule, text.rsplit(maxsplit=len(last))[0].rstrip(",")
    return None, text


def _repeat(now: float, zone: str | None, language: str, words: list[str]) -> Schedule | None:
    from automation.when.reading import read_schedule

    try:
        schedule = read_schedule(" ".join(words).rstrip(",:"), now, zone, language)
    except ZoneNeeded:
        if words[0].lower() == "every":
            raise Refusal(tr("Tell me your time zone first, as in /tz Europe/Rome.")) from None
        return None
    except Refusal:
        return None
    return schedule if schedule.recurs else None
