"""Notices an answer that promises a reminder which no job backs. It reads English and Italian."""

import re

from automation.cron.jobs import listed
from automation.db import Tx
from automation.ports import Outcome, Work

SCHEDULED = "scheduled"  # in the progress of a turn that made or changed a job
JOBS_COMPARED = 500

OBJECTION = (
    "[Not from the person: you promised a reminder, but no such job exists. Call the schedule "
    "tool now, or say that it is not set.]"
)
CORRECTION = "No reminder was set for that. You can set one with /remind."

_WILL = r"\b(?:i|we)(?:['’]ll| will| shall|(?:['’]m| am) going to) (?:(?!not\b|never\b)\w+ ){0,3}"
_PROMISE = re.compile(
    rf"{_WILL}(?:remind you|(?:send|give|set)(?: \w+){{1,3}} reminder"
    r"|(?:ping|nudge|notify|alert|message|wake) you(?: up)? (?:at|in|on|tomorrow|tonight|every))"
    r"|\bi(?:['’]ve| have)? (?:just )?(?:set|scheduled|created|added)(?: [\w-]+){1,3} reminder"
    r"|\breminder (?:(?:is|has been) )?(?:now |all )?(?:set|scheduled|created)\b"
    r"|\byou(?:['’]ll| will) (?:get|receive) (?:a|the|your) reminder"
    r"|\b(?:ti|te l[oa]) (?:ricorderò|avviserò|avviso)|\bpromemoria (?:è )?(?:impostato|creato)"
    r"|\bho (?:impostato|creato) (?:un|il) promemoria",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\?|\b(?:if|once you|tell me|let me know|no reminder|se|dimmi|non|nessun)\b", re.IGNORECASE
)
_ASKS = re.compile(r"\b(?:remind|ping|wake|ricordami|avvisami|promemoria)", re.IGNORECASE)
_FILLER = re.compile(
    r"(?:remind|ricord|promemoria|minut|hour|week)\w*|\w+day|the|you|your|will|can|could|please"
    r"|and|for|about|that|this|what|when|did|are|is|was|set|still|sure|have|has|going|again|also"
    r"|tomorrow|tonight|every|next|morning|evening|min|domani|alle|ogni|per|che|tra|fra"
)


def is_unbacked(tx: Tx, work: Work, outcome: Outcome, asked: str) -> bool:
    """`asked` is what the person wrote. Speaking of a job from an earlier turn is no promise."""
    if work.progress.get(SCHEDULED) or not _promises(outcome.text):
        return False
    if not (existing := listed(tx, JOBS_COMPARED, work.origin.space)):
        return True
    wanted = _topic(asked) if _ASKS.search(asked) else set()
    topics = (_topic(f"{job.name or ''} {job.body[:500]}") for job in existing)
    return bool(wanted) and not any(
        2 * len(wanted & topic) > min(len(wanted), len(topic)) for topic in topics
    )


def _promises(text: str) -> bool:
    lowered = text.lower()
    if not any(word in lowered for word in ("remind", "ll ", "going", "ricord", "avvis", "promem")):
        return False
    sentences = re.split(r"(?<=[.!?\n])\s", text[:5000].replace("*", ""))
    return any(_PROMISE.search(each) and not _HEDGE.search(each) for each in sentences)


def _topic(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]{3,}", text[:2000].lower())
    return {word[:5] for word in words if not _FILLER.fullmatch(word)}
