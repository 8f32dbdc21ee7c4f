"""The words that ask for a reminder, which are neither its time nor its text."""

import re
from typing import NamedTuple

from automation.when.scan import REACH, scan
from automation.when.slips import mended_request

_PLEASE = (
    r"(?:please|pl[sz]+|kindly|pfv?|(?:per|x) ?(?:fav(?:ore)?|piacere|cortesia)|gentilmente"
    r"|cortesemente|ti prego)"
)
_THANKS = (
    r"(?:many )?thanks(?: a lot| so much| mate| in advance)?|much appreciated"
    r"|thank (?:you|u)(?: (?:so|very) much)?|thanx|thn?x"
    r"|tnx|th?ks|(?-i:ty|ta)|tysm|cheers(?: mate)?|grz|(?:mille )?grazie(?: mille| tante)?"
)
_HELLO = (
    r"(?:hey|hiy?a?|hello|yo|there|good (?:morning|afternoon|evening)|ok|okay|oh|ah|um+|also|and"
    r"|so|just|btw|sorry|actually|bot|ciao|salve|buon(?:giorno|asera)|ehi|oi|raga|senti|scusa"
    r"|allora|poi|e)"
)
_COULD_YOU = (
    r"(?:(?:(?:can|could|would|will) (?:you|u)(?: mind| just)?|i (?:need|want) you to|puoi"
    rf"|potresti|riesci a|ti chiedo di) (?:{_PLEASE} )?)?"
)
_REMIND_ME = (
    rf"{_COULD_YOU}(?:(?:remind(?:ing)?|ping|nag|nudge|bug|alert|notify) (?:me|us)(?: again)?"
    r"|remindme"
    r"|(?:don['’]?t|do not) let me forget|help me (?:to )?remember"
    r"|(?:ricorda|rammenta|avvisa|avverti)r?(?:mi|melo|ci)(?: poi| anche(?= di| che))?"
    r"|(?:fammi|aiutami a) ricordare"
    r"|non farmi (?:dimentic|scord)are"
    r"|(?:mi|me lo|ci) (?:ricord[ia]|ricorderesti|avvisi|(?:puoi|potresti|può|dev[io]) ricordare))"
)
_MUST = r"i (?:need|have|got) to|i must|(?:i )?gotta|need to|devo ricordarmi|devo|bisogna"
# These ask only when they come first.
_REMINDER = (
    rf"{_COULD_YOU}(?:(?:set(?: up)?|add|create|make|put)(?: me)?|(?:give|send) me"
    r"|can i (?:get|have)|i(?: need| want|['’]?d like)|vorrei|mi (?:metti|fai|mandi)"
    r"|(?:metti|imposta|crea|aggiungi)(?:mi)?|fammi|mandami|mettere|impostare)"
    r" (?:an? |un )?(?:reminder|nudge|promemoria)|note to self"
    r"|(?:reminder|promemoria|remind)(?=:| (?:-|\d|(?:to|for|at|in|on|every|today|tonight|tomorrow"
    r"|di|per|alle|[tf]ra|ogni|oggi|stasera|domani) ))"
    r"|(?:remember|don['’]?t forget)(?= to )|ricorda(?:ti|re|r[st]i)?(?= (?:di|che) )"
    rf"|{_MUST}|da ricordare|me(?: again)?|myself|(?-i:us)|tell me|dimmi|segna(?:mi|ti)"
)
_OPENING = re.compile(
    rf"(?:(?:(?:{_HELLO}|{_PLEASE})[\s,.!]+)*(?:{_REMIND_ME}|{_REMINDER})(?:[\s,:]+|$))?"
    rf"(?:{_PLEASE}[\s,]+)?",
    re.IGNORECASE,
)
# Not "ask Bob to remind me".
_INSIDE = re.compile(
    rf"(?<=\s)(?<!\bto )(?<!\bdi )(?:{_PLEASE} )?{_REMIND_ME}(?:[\s:]+|[.!?]*$)", re.I
)
_QUESTION = re.compile(
    r"\b(?:can|could|would|will|puoi|potresti|riesci|mi|me lo|ci)\b", re.IGNORECASE
)
_CLOSING = re.compile(
    rf"(?P<pause>[,.!?;]?)\s+(?:{_PLEASE}[\s,]*(?:{_THANKS})?|(?P<thanks>{_THANKS})"
    r"|ok(?:ay)?(?=\?)|(?<=, )(?:will|would) you|if you can|se puoi|mi raccomando)\W*$",
    re.IGNORECASE,
)
_SAYING = re.compile(
    r"\b(?:say|tell|send|write|text|e?mail|give|di\w{1,5}|scriv\w+|mand\w+)\b", re.I
)
_LINK = re.compile(
    r"(?:(?:[:;.!?\-–—→]|[-=]>)(?!\S))?\s*"
    r"(?:(?!(?-i:D\w+ [A-Z][a-z]))"  # "Di Maio"
    rf"(?:(?:(?:that|che|ke)(?: (?:{_MUST}))?|to|about|abt|of|di|del(?:l[aoe])?|dei|degli)\s+"
    r"|dell['’]))?",
    re.IGNORECASE,
)
_FORGET = r"(?:dimentic|scord)ar(?:e|[mtcs]i)"
# At the start of the text, these only ask again.
_NOT_FORGETTING = re.compile(
    r"(?:(?:not(?: to)?|never to|(?:so (?:that )?)?(?:(?:i|we) )?(?:(?:do|must|should) not"
    r"|(?:do|wo|must|should)n['’]?t))(?: let (?:me|us))? (?!(?-i:Forget))forget"  # Not a title.
    rf"|(?:per )?non (?:(?:[mtc]i )?(?:devo )?|farmi ){_FORGET}"
    r"|remember(?= (?:to|that|not to) )|ricordar(?:e|mi|ci)(?= (?:di|che) ))"
    # What is left must stand alone, as "it" and "or Ann is cross" do not.
    r"(?![,:]? (?:it|them|me|us|him|again|or|and|because|o|e|perché|altrimenti|sennò)(?![\w'’-]))"
    r"(?:[ ,:]+|(?=\s)|[.!]*$)",
    re.IGNORECASE,
)
_INSISTS = re.compile(
    r"\b(?:(?:and |e )?(?:keep (?:reminding|nagging|bugging) me|nag me|insisti) )?"
    r"(?:(?:until|till?) (?:(?:it['’]?s|it is|i['’]?m|i am|i['’]ve|i (?:say|press|tap)) )?"
    r"done(?: it)?"
    r"|(?:until|till?) i (?:(?:do|take|send|pay|finish) (?:it|them)|confirm)"
    r"|(?:finch[eéè]['’]?|fino a (?:quando|che)) non "
    r"(?:l[oaei] (?:faccio|prendo|mando|pago|finisco)|confermo|(?:è|e['’]) fatto"
    r"|(?:l['’])?ho fatt[oa]|premo fatto))(?!\w)[.!]?",
    re.IGNORECASE,
)


class Request(NamedTuple):
    subject: str
    """What stands before a `remind me` in the middle."""
    phrase: str
    in_our_words: bool
    """It asked in English or Italian."""
    insists: bool


def _ends_with_time(phrase: str) -> bool:
    runs = scan(phrase, max(0, len(phrase) - REACH), len(phrase), limits=True)
    return bool(runs) and runs[-1][-1].end == len(phrase)


def _after_time(words: str) -> str | None:
    """What follows the time that the words open with, if they do."""
    runs = scan(words, 0, REACH, limits=True)
    return words[runs[0][-1].end :] if runs and runs[0][0].start == 0 else None


def _is_quoted(before: str) -> bool:
    return len(re.findall('["“”«»]', before)) % 2 == 1


def _opened(phrase: str) -> tuple[str, str]:
    """The words that ask, which may be mistyped, and the rest."""
    asking, rest = "", phrase
    for spelling in (phrase, mended_request(phrase)):
        found = _OPENING.match(spelling, 0, REACH)
        if found and found.end() > len(asking) and phrase.endswith(spelling[found.end() :]):
            asking, rest = found[0], spelling[found.end() :]
    return asking, rest


def _unclosed(phrase: str) -> str:
    is_message = "\n" in phrase or len(phrase) > 2 * REACH  # It keeps its own ending.
    if is_message or not (found := _CLOSING.search(phrase)):
        return phrase
    rest = phrase[: found.start()]
    is_word = (found["thanks"] or "").lower().startswith(("thank", "grazie"))
    may_be_said = is_word and not found["pause"] and _SAYING.search(rest[-REACH:])
    if _is_quoted(rest) or (may_be_said and not _ends_with_time(rest)):
        return phrase  # "at 5 tell Bob thanks"
    return rest


def _insistence(phrase: str) -> tuple[str, bool]:
    """The phrase without an `until done` that stands at one of its ends or beside its time."""
    found = _INSISTS.search(phrase, max(0, len(phrase) - REACH)) or _INSISTS.search(
        phrase, 0, REACH
    )
    if not found:
        return phrase, False
    left, right = phrase[: found.start()].rstrip(" ,("), phrase[found.end() :].lstrip(" ,)")
    is_inside = left and right and not _ends_with_time(left) and _after_time(right) is None
    if is_inside or (right and _is_quoted(left)):
        return phrase, False
    return f"{left} {right}".strip(), True


def _reopened(asking: str, phrase: str) -> tuple[str, str, str]:
    """Around a `remind me` in the middle: the subject, the words that ask, and the rest."""
    inside = _INSIDE.search(phrase, 0, 2 * REACH)
    if not inside or _is_quoted(before := phrase[: inside.start()]) or "\n" in before:
        return "", asking, phrase
    rest, between = phrase[inside.end() :], _after_time(before)
    if between is not None and not between.strip(" ,:"):  # "tomorrow remind me to call at 9"
        return "", inside[0], before + rest
    if (asking or between) and not before.rstrip().endswith((",", ".")):
        return "", asking, phrase  # "at 5 text Bob can you remind me of the price"
    return before, inside[0], rest


def unwrapped(phrase: str) -> Request:
    """The phrase without `remind me`, `please`, `thanks` and `until done`."""
    phrase, insists = _insistence(_unclosed(phrase.strip()))
    subject, asking, phrase = _reopened(*_opened(phrase))
    phrase = phrase.rstrip("? ") if _QUESTION.search(asking) else phrase
    return Request(subject, phrase, bool(asking), insists)


def links(text: str) -> bool:
    """Whether it opens with a word that ties a text to its time, as `to` does."""
    return bool((found := _LINK.match(text)) and found[0].strip())


def _unlinked(text: str) -> str:
    return (text[found.end() :] if (found := _LINK.match(text)) else text).strip()


def plain(text: str) -> str:
    """The text without the words that tied it to its time, or that ask not to forget it."""
    asking, rest = _opened(text)  # "tomorrow please call", "at 5 don't forget to call"
    if rest and (links(rest) or asking.strip().lower() not in ("me", "us", "myself")):
        text = rest
    text = _unlinked(text)
    found = _NOT_FORGETTING.match(text)
    return _unlinked(text[found.end() :]) if found else text
