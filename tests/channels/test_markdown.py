import html
import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.contract import Part, Span
from channels.discord import dialect as discord_dialect
from channels.markdown import code_block, escape, for_discord, for_slack, for_telegram
from channels.markdown.blocks import Block, Run, utf16_length
from channels.markdown.parsing import parse
from channels.markdown.source import is_prose
from channels.markdown.splitting import split
from channels.slack import dialect as slack
from channels.telegram import dialect as telegram
from tests.world import ROOT, SHARED

PLATFORMS = [
    (for_telegram, telegram.write, 4096),
    (for_discord, discord_dialect.write, 2000),
    (for_slack, slack.write, 3000),
]
PIECES = [
    *("\n", "\n\n", " ", "    ", "\t", "*", "**", "_", "~~", "`", "```", "\n```\n", "\\", "|"),
    *("\n> ", "\n- ", "\n1. ", "\n# ", "\n---", "\n|-|-|\n", "\n:-:", "[", "](http://a.io/b)", "]"),
    *("<", ">", "&", "&amp;", "<x>", "@everyone", "<!here>", "😀", "語", "!", "=", "+", "2)", "."),
]
markdown = st.lists(st.sampled_from([*PIECES, *["WORD"] * 12]), max_size=60).map("".join)


def text(parts):
    return "\n".join(part.text for part in parts)


def only(parts):
    (part,) = parts
    return part.text


def letters(shown):
    return [char for char in shown if char.isalnum()]


def assert_sendable(parts, write, limit):
    for part in parts:
        assert part.text.strip() and utf16_length(part.text) <= limit
        assert all(0 < span.length <= utf16_length(part.text) - span.offset for span in part.spans)
        assert len(part.spans) <= 100
        if write is not telegram.write:
            assert len(re.findall("(?m)^```", part.text)) % 2 == 0


def assert_keeps(expected, parts, write):
    shown = iter(html.unescape(text(parts)) if write == slack.write else text(parts))
    assert all(char in shown for char in expected), (expected, parts)


@given(markdown, st.integers(60, 200))
def test_splitting_keeps_every_word_in_order_within_the_limit(source, limit):
    blocks = parse(source := source * 3)
    for _, write, _ in PLATFORMS:
        parts = split(blocks, write, limit)
        assert_sendable(parts, write, limit)
        kept = re.findall("[WORD語😀]", text(parts))
        assert kept == re.findall("[WORD語😀]", text(split(blocks, write, 10**6)))
    if "```" not in source and "~~~" not in source:  # A fence's own line is not text.
        assert text(for_telegram(source)).count("WORD") >= source.count("WORD")


@given(markdown)
def test_escaped_text_and_code_are_shown_as_they_are(source):
    def lines(shown):
        return [line.rstrip() for line in shown.split("\n") if line.strip()]

    parts = for_telegram(escape(source))
    assert lines(text(parts)) == lines(source) or not source.strip()
    assert {span.style for part in parts for span in part.spans} <= {"code"}  # an @name
    if source.strip():
        assert lines(only(for_telegram(code_block(source)))) == lines(source)


@given(st.text("ab1 \n.)-+=#>:!(\t\xa0", max_size=12).map(str.strip).filter(is_prose))
def test_skipping_the_parser_changes_nothing(source):
    assert for_telegram(source) == split(parse(source), telegram.write, 4096)


@pytest.mark.skipif(not SHARED.exists(), reason="the CommonMark examples are not at hand")
def test_the_commonmark_examples_lose_no_text():
    """From the CommonMark specification, by John MacFarlane (CC-BY-SA-4.0)."""
    examples = json.loads((SHARED / "data" / "commonmark.json").read_text())
    assert len(examples) == 652
    for example in examples:
        visible = letters(html.unescape(re.sub(r"(?m)<[^>]*>|^``` \w+$", "", example["html"])))
        blocks = parse(example["markdown"])
        for render, write, limit in PLATFORMS:
            whole, cut = render(example["markdown"]), split(blocks, write, 60)
            assert_sendable(whole, write, limit)
            assert_sendable(cut, write, 60)
            assert_keeps(visible, whole, write)
            assert_keeps(visible if blocks else "", cut, write)


def test_each_platform_gets_its_own_formatting():
    source = "# 😀 Plan\n**Bold**, *soft*, ~~gone~~, `a<b`\n[docs](https://a.io/?x=1&y=2)\n\n> so"
    assert for_telegram(source) == [
        Part(
            "😀 Plan\n\nBold, soft, gone, a<b\ndocs\n\nso",
            (
                *(Span("bold", 0, 7), Span("bold", 9, 4), Span("italic", 15, 4)),
                *(Span("strikethrough", 21, 4), Span("code", 27, 3)),
                *(Span("text_link", 31, 4, "https://a.io/?x=1&y=2"), Span("blockquote", 37, 2)),
            ),
        )
    ]
    assert only(for_discord(source)) == (
        "**😀 Plan**\n\n**Bold**, *soft*, ~~gone~~, `a<b`\n[docs](https://a.io/?x=1&y=2)\n\n> so"
    )
    assert only(for_slack(source)) == (
        "*😀 Plan*\n\n*Bold*, _soft_, ~gone~, `a&lt;b`\n<https://a.io/?x=1&amp;y=2|docs>\n\n> so"
    )


def test_lists_keep_their_numbers_and_depth():
    source = "3. three\n   - a\n     more\n4. four\n\nthen\n\n1. x\n1. y"
    shown = "3. three\n   ◦ a\n      more\n4. four\n\nthen\n\n1. x\n2. y"
    assert only(for_telegram(source)) == shown


def test_narrow_tables_become_columns_and_others_records():
    narrow = "| Item | Qty |\n|---|--:|\n| tea | 2 |\n| 抹茶 | 10 |"
    linked = "| Name | Site |\n|---|---|\n| Ana | [home](https://a.io) | extra |"
    assert only(for_slack(f"{narrow}\n\n**and**\n\n{linked}")) == (
        "```\nItem  Qty\n────  ───\ntea     2\n抹茶   10\n```\n\n*and*\n\n"
        "*Name: Ana*\n• Site: <https://a.io|home>| extra"
    )


@pytest.mark.parametrize(
    "source",
    [
        "Write to <ana@example.org> about List<T> & <b>this</b>, **unclosed",
        "2*3*4 and 2**3**4 in snake_case_name",
        "see https://a.io/pkg/__init__.py",
        "[1]: https://a.io/source",
        "42.",
        "#",
    ],
)
def test_text_that_only_looks_like_markup_is_kept(source):
    assert only(for_telegram(source)).strip() == source


def test_a_long_code_block_is_fenced_in_every_part():
    code = "\n".join(f"    print({number}, '😀')" for number in range(300))
    parts = for_discord(f"```python {'title ' * 400}\n{code}\n```")
    assert len(parts) == 4 and max(utf16_length(part.text) for part in parts) <= 2000
    assert "\n".join(re.fullmatch("(?s)```python\n(.*)\n```", p.text)[1] for p in parts) == code


def test_nothing_can_ping():
    source = (
        "@everyone @&#104;ere <@&12> <#3> <!channel> &lt;!here> <!subteam^S1> <@U1> `<!here>` "
        "[x](!channel) [y](https://a.io/><!here>) [z](tg://user?id=1) @some_one\n```\n<!here>\n```"
    )
    discord = re.sub("(?s)`.*?`", "", only(for_discord(source)))
    assert not re.search(r"@everyone|@here|(?<!\\)<[@#]", discord)
    assert not re.search("<[!@#]|@everyone|@here", only(for_slack(source)))
    (part,) = for_telegram(source)
    assert Span("code", part.text.index("@some_one"), 9) in part.spans
    assert not any("tg:" in (span.detail or "") for span in part.spans)


def test_a_bare_address_stays_whole_and_is_a_link_on_slack():
    source = "(see https://a.io/@channel_(x)?a&b), https://b.io. [https://c.io](https://d.io)"
    assert only(for_discord(source)) == source
    assert only(for_slack(source)) == (
        "(see <https://a.io/@channel_(x)?a&amp;b>), <https://b.io>. <https://d.io|https://c.io>"
    )


def test_many_links_stay_within_telegrams_hundred_entities():
    parts = for_telegram(" ".join(f"[a](https://a.io/{number})" for number in range(250)))
    assert_sendable(parts, telegram.write, 4096)
    assert len({span.detail for part in parts for span in part.spans}) == 250


@pytest.mark.parametrize("opener", ["> ", "- ", "[", "![", "*a **b "])
def test_deep_nesting_loses_nothing(opener):
    assert "the core" in text(for_discord(opener * 400 + "the core" + "](x)** *" * 100))


def test_past_the_limit_on_marks_they_are_text():
    source = "![" * 5000 + " **end**"
    assert "".join(part.text for part in for_telegram(source)) == source


def test_a_word_longer_than_a_message_is_cut_between_characters():
    parts = split([Block([Run("😀" * 3000, bold=True)])], discord_dialect.write, 2000)
    assert_sendable(parts, discord_dialect.write, 2000)
    assert "".join(re.fullmatch(r"\*\*(😀+)\*\*", part.text)[1] for part in parts) == "😀" * 3000


def test_prose_and_escaping_do_not_load_the_parser():
    program = (
        "import sys; from channels.markdown import *; from channels.slack import dialect;"
        "escape('*'); dialect.render('Hi, Ana!\\nBye.');"
        "sys.exit('markdown_it' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
