"""What the rest of a phrase does to a piece of it."""

import re
from itertools import groupby

from automation.times import DAY
from automation.when import values
from automation.when.answers import Unread
from automation.when.once import halves
from automation.when.scan import REACH, Piece, Run, is_limit
from automation.when.wanted import DAY_KEYS, LIMIT_KEYS, Length, Wanted, only, without
from channels.words import tr

# In the text, these put the usual half of the day in doubt.
_EVENING = re.compile(
    r"\b(?:dinner|supper|evening|night|bed|sleep|party|drinks|pub|cinema|movie|film|concert|gig"
    r"|theat|show|match|game|watch|restaurant|pizz|aperi|cen[ae]|ser[ae]|notte|lett[oi]|dormi|nanna"
    r"|festa|teatro|spettacolo|partita|calcetto|ristorante|birra|guardare|cook|cucinare|club|bath)",
    re.IGNORECASE,
)
_MORNING = re.compile(
    r"\b(?:morning|night|notte|wake|get up|alarm|flight|airport|taxi"
    r"|mattin|svegli|alzar|volo|aer[eo])",
    re.I,
)


def hinted(wanted: Wanted, text: str) -> Wanted:
    """`dinner tomorrow at 8` and `wake up at 4` may be in the other half of the day."""
    clocks = wanted.get("clocks", ())
    if len(clocks) != 1 or clocks[0].exact or "daypart" in wanted or clocks[0].hour == 12:
        return wanted
    am, pm = halves(clocks[0])
    if not (_EVENING if am.hour >= 7 else _MORNING).search(text, 0, REACH):
        return wanted
    first, second = (pm, am) if am.hour >= 7 else (am, pm)
    both = values.either({"clocks": (first,)}, {"clocks": (second,)})
    return wanted | both | {"either": wanted.get("either", ()) + both["either"]}


def _bears(piece: Piece, said: list[Wanted]) -> bool:
    """False for a limit that can only be text: `every day at 8 run for 30 min`."""
    gaps = [one["every"].at_least for one in said if "every" in one]
    gap, timed = min(gaps, default=DAY), any("clocks" in one for one in said)
    if "window" in piece.wanted:
        return gap < DAY or not timed
    if lasting := piece.wanted.get("lasting"):
        has_doses = any(len(one.get("clocks", ())) > 1 or "per_day" in one for one in said)
        is_one_day = has_doses and lasting.at_least == gap == DAY
        return is_one_day or (bool(gaps or timed) and lasting.at_least > gap)
    if "count" in piece.wanted:
        return bool(gaps)
    return not is_limit(piece) or bool(gaps) or (timed and not any("delay" in one for one in said))


def bounding(runs: list[Run]) -> list[Run]:
    """The runs, cut where a limit is only text."""
    said = [piece.wanted for run in runs for piece in run]
    parts = (groupby(run, lambda piece: _bears(piece, said)) for run in runs)
    return [list(part) for groups in parts for bears, part in groups if bears]


def implied(wanted: Wanted) -> Wanted:
    """A window with no interval is its start, and `at 8 for 7 days` is daily."""
    if "window" in wanted and not wanted.get("every", Length()).seconds % DAY:
        wanted = without(wanted, {"window"}) | {"clocks": wanted["window"][:1]}
    if "every" in wanted or not wanted.keys() & LIMIT_KEYS:
        return wanted
    if len(wanted.get("weekdays", ())) > 1:
        return wanted | values.every("week")
    if day := only(wanted, DAY_KEYS):
        if "either" in wanted or "begins" in wanted:
            raise Unread(tr("To repeat it, start with 'every day'"))
        wanted = without(wanted, {*day, "doubt"}) | {"begins": day}
    return wanted | values.every("day")
