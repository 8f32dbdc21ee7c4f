"""Notices an answer that promises a reminder which no job backs. It reads English and Italian."""

import re
from functools import lru_cache
from typing import NamedTuple

from automation.cron.action import is_plain
from automation.cron.lookup import listed
from automation.cron.tables import State
from automation.db import Tx
from automation.origin import Origin
from automation.sight import may_read
from channels.words import tr

SCHEDULED = "scheduled"  # in the progress of a turn that made or changed a job
JOBS_COMPARED = 500
LONGEST_READ = 5000  # characters of an answer

OBJECTION = (
    "[Not from the person: you promised a reminder, but I find no such job. Unless the schedule "
    "tool lists it, add it now, or say that it is not set.]"
)
CORRECTION = tr("No reminder was set for that. You can set one with /remind.")

_WILL = r"\b(?:i|we)(?:['’]ll| will| shall|(?:['’]m| am) going to) (?:(?!not\b|never\b)\w+ ){0,3}"
_WHEN = (
    r"(?:(?:at|in|alle|tra|fra) (?:about )?(?:\d|noon|half|an? (?:hour|min|day|week)|un|mezz)"
    r"|(?:on |next |this )?(?:\w+day|\w+dì|morning|afternoon|evening)\b|on the \d"
    r"|tomorrow|tonight|every|domani|domattina|stasera|ogni)"
)
_ON_EVENT = r"(?:when|whenever|as soon as|once|if|the moment|quando|(?:non )?appena|se)\b"
_CHANGES = r"[^,;]{0,60}\b(?:chang|arriv|appear|drops|updat|comes? (?:in|out)|is back|new\b)"
_PROMISE = re.compile(
    rf"{_WILL}(?:[\w ]{{1,40}} and )?(?:(?:tell|ping|notify|alert|message) you|let you know)"
    rf"(?= {_ON_EVENT}{_CHANGES})|"
    rf"{_WILL}(?:remind(?:ing)? you\b(?! that| of (?:what|how))"
    r"|(?:send|give|set)(?: \w+){1,3} reminder"
    rf"|(?:(?:ping|nudge|notify|alert|message|text|wake) you(?: up)?|let you know) {_WHEN})"
    r"|\bi(?:['’]ve| have)? (?:just )?(?:set|scheduled|created|added)(?: [\w-]+){1,3} "
    r"(?:reminder|alarm|timer)"
    rf"|\bi(?:['’]ve| have)? (?:set|scheduled) (?:it|that|this) for (?:\d|{_WHEN})"
    r"|\breminder(?:['’]s| is| has been)? (?:now |all )?(?:set|scheduled|created|added|saved)\b"
    r"|\byou(?:['’]ll| will) (?:(?:get|receive) (?:a|the|your) reminder|be reminded)"
    r"|\b(?:ti|te l[oa]) (?:ricorderò|avviserò)(?! che)"
    rf"|\b(?:ti|te l[oa]) (?:ricordo|avviso|scrivo|scriverò) {_WHEN}"
    r"|\bpromemoria (?:è )?(?:stato )?(?:impostato|creato|aggiunto|salvato)"
    r"|\b(?:ho (?:impostato|creato|aggiunto|messo)|ti (?:mando|manderò|invierò)) (?:un|il) promemo",
    re.IGNORECASE,
)
_HEDGE_BEFORE = re.compile(
    r"\b(?:if|once|when|tell me|let me know|give me|no|se|quando|dimmi|non|nessun)\b"
    r"(?! problem| worries)",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(
    r"^[^,;—]*\?|\b(?:(?:if|once|as soon as) you|se (?:vuoi|mi))\b(?! need)", re.IGNORECASE
)
_QUOTED = re.compile(r'```.*?```|^>[^\n]*|"[^"\n]*"|“[^”\n]*”|«[^»\n]*»', re.DOTALL | re.MULTILINE)
_ASKS = re.compile(r"\b(?:remind|ping|wake|ricordami|avvisami|promemoria)", re.IGNORECASE)
_SUBJECT = re.compile(r"\b(?:to|about|di) (.*)")
_FILLER = re.compile(
    r"(?:remind|ricord|promemoria|minut|hour|week)\w*|\w+day|the|you|your|will|can|could|please"
    r"|and|for|about|that|this|what|when|did|are|is|was|set|still|sure|have|has|going|again|also"
    r"|tomorrow|tonight|every|next|morning|evening|min|domani|alle|ogni|per|che|tra|fra|then"
)


class Promise(NamedTuple):
    subjects: list[str]  # as far as words tell
    awaits_event: bool  # as in "when it changes"


def promise_of(answer: str, asked: str) -> Promise | None:
    if (rest := promise_in(answer[:LONGEST_READ])) is None:
        return None
    subjects = ([asked] if _ASKS.search(asked) else []) + _SUBJECT.findall(rest)
    return Promise(subjects, bool(re.match(rf" (?:{_ON_EVENT}|time |volta |ogni volta)", rest)))


def is_backed(tx: Tx, viewer: Origin, promise: Promise, others: list[str]) -> bool:
    """Whether an active job, or one of `others`, fits. Any does, if no subject is named."""
    promised = list(filter(None, map(_topic, promise.subjects)))
    active = (job for job in listed(tx, JOBS_COMPARED, viewer) if job.status == State.ACTIVE)
    readable = [job for job in active if may_read(viewer, job.space)]
    if promise.awaits_event and (others or not all(map(is_plain, readable))):
        return True  # "It" shares no word with an address or a task's title.
    texts = [
        *(f"{job.name or ''} {job.body[:500]} {job.options.get('watch', '')}" for job in readable),
        *others,
    ]
    stored = map(_topic, texts)
    return any(not promised or any(_alike(job, each) for each in promised) for job in stored)


@lru_cache(maxsize=256)  # An answer is asked about at its review, and again at its commit.
def promise_in(text: str) -> str | None:
    """The rest of the first sentence that makes one. Quotations and offers make none."""
    lowered = text.lower()
    signs = ("remind", "ll ", "going", "set ", "schedul", "ricord", "avvis", "scriv", "promem")
    if not any(sign in lowered for sign in signs):
        return None
    for sentence in re.split(r"(?<=[.!?])\s|\n", _QUOTED.sub("", lowered.replace("*", ""))):
        if found := _PROMISE.search(sentence):
            rest = sentence[found.end() :]
            if not (_HEDGE_BEFORE.search(sentence, 0, found.start()) or _HEDGE_AFTER.search(rest)):
                return rest
    return None


def words_shared(one: str, other: str) -> int:
    return len(_topic(one) & _topic(other))


def _topic(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]{3,}", text[:2000].lower())
    return {word[:5] for word in words if not _FILLER.fullmatch(word)}


def _alike(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) > min(len(one), len(other))
