"""Noticing a phrase that is not in English or Italian, where `18:00` or `20h` would still be found.

These are words to stop at, not a grammar. Such a phrase goes to the model.
"""

import re
import unicodedata
from typing import Literal

from automation.when.words import TERMS

# Words for days, parts of the day, units and repeats. None is a usual English or Italian word.
_TIME_WORDS = """
manana hoy lunes martes miercoles jueves viernes sabados? domingos? cada todos todas dias? noches?
tardes? semanas? mes meses horas? minutos diario diariamente las enero febrero abril mayo junio
julio septiembre octubre noviembre diciembre proxim[oa] hasta antes despues madrugada
amanha hoje feira terca sexta noites? manha toda janeiro fevereiro maio junho julho setembro
outubro dezembro depois daqui
demain aujourd (?:lun|mar|mercre|jeu|vendre|same)dis lundi mardi mercredi jeudi vendredi samedi
dimanches? chaque tous toutes jours? soirs? matins? midi minuit nuit semaines? mois heures? janvier
fevrier avril juin juillet aout octobre decembre prochaine? avant apres dans jusqu quotidien
(?:uber|over|i)?morgens? heute (?:mon|diens|donners|frei|sams|sonn|werk|wochen)tags?\\w* mittwochs?
(?:t|werkt)a?e?glich (?:wochent|monat|stund|jahr)lich jede[nrs]? uhr um stunden? minuten tagen?
wochen? monate?n? abends? (?:vor|nach)?mittags? nachts? fruh januar februar marz juni juli oktober
dezember nachste[nrs]? wochenende
vandaag vanavond elke iedere dagelijks uur \\w+dag(?:en)? varje hver imorgon klockan kl huomenna klo
jutro dzis dzisiaj codziennie godz\\w* wieczorem poniedzialek wtorek srod[ae] czwartek piatek
sobot[aeu] niedziel[ae] zitra denne kazd[yae] holnap minden maine zilnic fiecare
yar[iı]n bugun gun saat aksam sabah pazartesi sal[iı] carsamba persembe cuma cumartesi pazar
besok setiap tiap pukul malam pagi bukas kesho baje roz
(?:после)?завтра сегодня кажд\\w+ ежедневно щодня вечер\\w* утр\\w+ понедельник вторник среду
четверг
пятниц\\w субботу воскресенье через αυριο καθε غدا كل מחר कल
"""
_TIME_WORD = re.compile(
    rf"\b(?:{'|'.join(_TIME_WORDS.split())})\b|[明后後今每毎][天日晚朝週周]|[上下]午|[星曜]|내일|매일|오후|요일"
)
# Time words of ours that other languages have too, often with another meaning.
_SHARED = """
a e o i in to of an am pm h m s d w t z p min mins sec minute minutes minuto le la lo l il al
alle all da di del ore ora un una uno due sei per fine dom mar mer ven lun sab mon sun gen mag set
jan feb apr may jun jul aug sep sept oct nov dec dic ago april august september november marzo
agosto settembre novembre st nd rd th utc gmt cet cest half weekend quarto primo
"""
# Usual words of reminders, which other languages seldom borrow.
_USUAL = """
the my your our his their with about for and from up out off back it is this that some new go get do
call buy pay take check send feed walk water pick book clean make put turn start stop leave bring
ask tell text write read drink eat cook wash wake move order renew cancel submit review finish
prepare print charge close open lock collect return reply visit meet see watch run stretch study
sleep empty fill change update remember ring phone post sign file fix pack plan practice shower
pill pills meds medicine vitamins dentist doctor vet haircut gym workout laundry bins trash rubbish
oven tea coffee milk bread groceries rent bill bills invoice report mom mum dad kids dog cat plants
car bed break appointment birthday flight class lesson homework dishes tablets exercise
gli della delle dello dei degli dal dalla nella nel sul alla allo che non mia mio col chiama compra
paga prendi porta manda invia controlla scrivi bevi vai fai spegni accendi butta ritira prenota
riunione dentista medico dottore palestra pillola pastiglia pastiglie medicina medicine farmacia
spesa bolletta affitto mamma nonna nonno bambini cane gatto piante forno lavatrice spazzatura treno
volo latte acqua sveglia compleanno appuntamento lezione calcetto allenamento parrucchiere visita
fare dire bere
"""
_LOANS = {"meeting", "standup", "email", "mail", "backup", "yoga", "pizza", "pasta", "test"}
_SHARED_WORDS = frozenset(_SHARED.split())
_OUR_WORDS = frozenset({*_USUAL.split(), *TERMS, *TERMS.values(), "dinner"}) - _SHARED_WORDS
_OUR_ENDING = re.compile(r"[a-z]{4,}(?:are|ere|zione|aggio|arsi|ing)")
_SHORT_DAY = re.compile(r"\b(?:mo|di|mi|do|fr|sa|so|seg|ter|qua|qui|sex|jue|vie|jeu|sam|dim)\W*$")
_IN_HOURS = re.compile(r"(?:0?[6-9]|1\d|2[0-3]) ?h(?:\d\d)?", re.IGNORECASE)  # a clock in French
_OTHER_LETTER = re.compile(r"[^\W\d_a-zàèéìòù]", re.IGNORECASE)
_AM_PM = re.compile(r"\d ?[ap]m$", re.IGNORECASE)
_ONE_WORD = re.compile("[a-z]+")  # It is the text, so it is not the day.
_DATE_LIKE = re.compile(r"\b\d\d?(?:[./]\d\d?\b|\.\s|\s+de\b)")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.lower())
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


def is_time_word(word: str) -> bool:
    return bool(_TIME_WORD.fullmatch(unaccented(word)))


def _is_ours(text: str) -> bool:
    """Whether it shows itself to be English or Italian. Names and borrowed words show nothing."""
    found = [w for w in _words(text) if len(w) > 1 and w not in _SHARED_WORDS]
    known = [w in _OUR_WORDS or bool(_OUR_ENDING.fullmatch(w)) for w in found if w not in _LOANS]
    if _OTHER_LETTER.search(text):
        return 2 * sum(known) > len(known)
    return not known or known[0] or 2 * sum(known) >= len(known)


def may_hide_time(
    time: str, before: str, after: str, language: str, *, complete: bool
) -> bool | Literal["perhaps"]:
    """Whether the text on either side of `time` may hold more of it, in another language.

    A `complete` time lacks nothing that the text could add: `in 10m`, `5 March at 18:00`.
    It is "perhaps" if the only sign of another language is that the words are not known.
    """
    text = f"{before} {after}"
    plain = unaccented(text)
    ours = any(word not in _SHARED_WORDS for word in _words(time)) or (
        language in ("it", "en") and bool({"alle", "all", "ore"} & {*_words(time)})
    )
    if ours and complete:
        return False
    for found in _TIME_WORD.finditer(plain):
        if not (ours and found[0].title() in text and _is_ours(text)):  # "at 5pm call Domingo"
            return True
    if ours or (language == "en" and not before and _AM_PM.search(time) and text.isascii()):
        return False
    if _IN_HOURS.fullmatch(time):
        return not _is_ours(text)
    if complete and (not before or time.lower().startswith("in ")):
        return False
    if _SHORT_DAY.search(before.lower()) or _DATE_LIKE.search(text):
        return True
    if _ONE_WORD.fullmatch(plain.strip()) or _is_ours(text):
        return False
    lead = before.strip().lower() if after.strip() else ""  # as in "sutra 10:00 zubar"
    if language not in ("en", "it") or _OTHER_LETTER.search(text) or _ONE_WORD.fullmatch(lead):
        return True
    return "perhaps"
