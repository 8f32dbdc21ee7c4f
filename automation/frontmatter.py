"""The YAML between two `---` lines at the top of a Markdown file."""

import re
from typing import Any

from automation.refusal import Refusal

LONGEST = 10_000

_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)


def read(text: str) -> tuple[dict[str, Any], str]:
    """The fields, with their names in lower case and every scalar as text, and the rest."""
    import yaml

    if (block := _BLOCK.match(text)) is None:
        return {}, text.strip()
    if len(block[1]) > LONGEST:
        raise Refusal(f"the front matter is over the limit of {LONGEST:,} characters")
    try:
        fields = yaml.load(block[1].replace("\xa0", " "), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {text.count(chr(10), 0, block.start(1)) + mark.line + 1}" if mark else ""
        hint = "put text that has a colon in quotes, and indent with spaces"
        raise Refusal(f"the front matter is not valid YAML{where}; {hint}") from None
    if not isinstance(fields, dict):
        raise Refusal("write the front matter as lines of `key: value`")
    return {key.lower(): value for key, value in fields.items()}, text[block.end() :].strip()
