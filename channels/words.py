"""What the gateway itself says to people, in their language.

`tr` gives English text that remembers its catalog key and values. So logs, JSON and the model read
it as it is, and the outbox translates it for whoever gets it. It survives `+`, `join`, `escape` and
being an exception's message. An f-string or any other string method leaves plain English.
A number with a format, as in `{count:,}` or `{cost:.2f}`, gets the language's separators.
"""

import gettext
import re
from collections.abc import Callable, Collection, Container, Iterable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from channels.escaping import escape_markdown

ENGLISH = "en"
CATALOGS = Path(__file__).with_name("catalogs")
_UNTRANSLATED = gettext.NullTranslations()
_STORED = "\x1f"  # starts a stored phrase
_CONTEXT = "\x04"  # ends the context in a key, as in gettext's files
_COMMAND = re.compile(r"(?<![\w/.:}])/(?=([a-z]+)(?![\w/])|\{\w+\})")


class Phrase(str):
    # ("tr", key, plural key or None, values), ("join", separator, parts),
    # or ("escape" | "unstopped" | "lowered", text)
    form: tuple[Any, ...]

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        return join("", (self, other))

    def __radd__(self, other: str) -> str:
        return join("", (other, self))


def tr(message: str, /, **values: object) -> str:
    """`message` is a literal and a whole sentence, with `{names}` for the values."""
    return _phrase("tr", message, None, _plain(values))


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """As `tr`, for a sentence whose words depend on `{count}`."""
    return _phrase("tr", one, many, _plain(values | {"count": count}))


def trc(context: str, message: str, /, **values: object) -> str:
    """As `tr`, for a word or pattern that a translator cannot understand without its `context`."""
    return _phrase("tr", f"{context}{_CONTEXT}{message}", None, _plain(values))


def command(name: str) -> str:
    """`/name`, which a chat sees with its platform's mark, like those in a `tr` message."""
    return _phrase("tr", "/{name}", None, {"name": name})


def join(separator: str, parts: Iterable[str]) -> str:
    texts = list(parts)
    has_phrase = any(isinstance(text, Phrase) for text in (separator, *texts))
    return _phrase("join", separator, texts) if has_phrase else separator.join(texts)


def escape(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return _phrase("escape", text) if isinstance(text, Phrase) else escape_markdown(text)


def without_full_stop(text: str) -> str:
    return _phrase("unstopped", text)


def as_clause(sentence: str) -> str:
    """Without its capital and full stop, to go inside another."""
    return _phrase("lowered", without_full_stop(sentence))


def detailed(text: str, detail: str | None) -> str:
    """`text: detail`, or only the text."""
    return tr("{text}: {detail}", text=text, detail=detail) if detail else text


def languages() -> list[str]:
    """English, and the code of each catalog."""
    return [ENGLISH, *_codes(CATALOGS)]


def name_of(language: str) -> str:
    name = trc("the name of this catalog's language, in itself", "English")
    return translate_labels([name], language)[0]


def language_of(tag: str | None) -> str | None:
    """Our language for a tag such as `it`, `pt-BR` or `es_419`, if we have one."""
    exact = (tag or "").strip().lower().replace("_", "-")
    return next((code for code in (exact, exact.partition("-")[0]) if code in languages()), None)


def translate(text: str, language: str, mark: str = "/", commands: Container[str] = ()) -> str:
    """`commands` start with `mark` in our own words. The values, which are people's, stay."""
    if not isinstance(text, Phrase):
        return text
    catalog = _catalog(CATALOGS, language)
    return render(text, catalog if mark == "/" else _Marked(catalog, mark, commands))


def translate_labels(labels: Collection[str], language: str) -> list[str]:
    """A few messages without values, for a tenth of the time of loading the catalog.

    Only these stay in memory, so menus can be in languages that nobody here speaks.
    """
    catalog = _excerpt(CATALOGS, language, tuple(labels))
    return [render(label, catalog) for label in labels]


def render(text: str, catalog: gettext.NullTranslations) -> str:
    if not isinstance(text, Phrase):
        return text
    return _render(text.form, catalog, lambda part: render(part, catalog))


def map_values(text: str, change: Callable[[str], str]) -> str:
    """Change all in a text that is not our own words, as to redact or shorten it."""
    if not isinstance(text, Phrase):
        return change(text)
    return _phrase(*_mapped(text.form, lambda part: map_values(part, change)))


def dump(text: str) -> str:
    def encode(part: str) -> Any:
        return _mapped(part.form, encode) if isinstance(part, Phrase) else part

    needs_it = isinstance(text, Phrase) or text.startswith(_STORED)
    return _STORED + orjson.dumps(encode(text)).decode() if needs_it else text


def load(stored: str) -> str:
    def decode(part: Any) -> Any:
        return _phrase(*_mapped(part, decode)) if isinstance(part, list) else part

    return str(decode(orjson.loads(stored[1:]))) if stored.startswith(_STORED) else stored


def _plain(values: dict[str, object]) -> dict[str, object]:
    return {name: v if isinstance(v, int | float) else str(v) for name, v in values.items()}


def _phrase(*form: Any) -> Phrase:
    phrase = Phrase(_render(form, _UNTRANSLATED, str))
    phrase.form = form
    return phrase


def _mapped(form: Any, change: Callable[[Any], Any]) -> tuple[Any, ...]:
    match form:
        case "tr", key, plural, values:
            new = {k: v if isinstance(v, int | float) else change(v) for k, v in values.items()}
            return "tr", key, plural, new
        case "join", separator, parts:
            return "join", change(separator), [*map(change, parts)]
    return form[0], change(form[1])


class _Marked(gettext.NullTranslations):
    def __init__(self, catalog: gettext.NullTranslations, mark: str, commands: Container[str]):
        super().__init__()
        self.add_fallback(catalog)
        self._mark, self._commands = mark, commands

    def gettext(self, message: str) -> str:
        return _COMMAND.sub(self._mark_for, super().gettext(message))

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return _COMMAND.sub(self._mark_for, super().ngettext(msgid1, msgid2, n))

    def _mark_for(self, found: re.Match[str]) -> str:
        return self._mark if found[1] is None or found[1] in self._commands else "/"


class _Number(NamedTuple):
    value: float
    catalog: gettext.NullTranslations

    def __format__(self, spec: str) -> str:
        marks = self.catalog.pgettext("a number, to show its two separators", "1,000.5")
        return format(self.value, spec).translate({ord(","): marks[1], ord("."): marks[-2]})


def _render(form: Any, catalog: gettext.NullTranslations, text_of: Callable[[str], str]) -> str:
    match parts := _mapped(form, text_of):
        case "tr", key, plural, values:
            text = (
                catalog.ngettext(key, plural, values["count"]) if plural else catalog.gettext(key)
            )
            numbers = {k: _Number(v, catalog) for k, v in values.items() if not isinstance(v, str)}
            return text.rpartition(_CONTEXT)[2].format_map(values | numbers)
        case "join", separator, texts:
            return str.join(separator, texts)
        case "unstopped", text:
            return str(text.rstrip("."))
        case "lowered", text:
            return str(text[:1].lower() + text[1:])
    return escape_markdown(parts[1])


@cache
def _codes(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("*.po"))


@cache
def _excerpt(folder: Path, language: str, labels: tuple[str, ...]) -> gettext.NullTranslations:
    return _read(folder, language, only=labels)


@cache
def _catalog(folder: Path, language: str) -> gettext.NullTranslations:
    return _read(folder, language)


def _read(folder: Path, language: str, only: Collection[str] = ()) -> gettext.NullTranslations:
    if language == ENGLISH:
        return _UNTRANSLATED
    import polib

    source = (folder / f"{language}.po").read_text("utf-8-sig")
    if only:  # The empty key holds the header. An editor may have wrapped a key over lines.
        keys = {f'msgid "{polib.escape(text)}"' for text in ("", *only)}
        entries = source.replace('"\n"', "").split("\n\n")
        source = "\n\n".join(entry for entry in entries if not keys.isdisjoint(entry.split("\n")))
    return gettext.GNUTranslations(BytesIO(polib.pofile(source, encoding="utf-8").to_binary()))
