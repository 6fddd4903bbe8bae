import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from crossreview_hooks.records import Dismissal, FileResult
from crossreview_hooks.report.markdown import critique, render
from crossreview_hooks.report.markup import escaped, quoted
from tests.report.samples import HOSTILE, filled_with, outage, report

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`\\|*_[]()<>!#&;@:~$-+=1.aé \n\t\xa0", "```", "&#64;", "://", "www.", "    ", "<b>"]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def inline(document):
    return [child for token in PARSER.parse(document) for child in token.children or ()]


def outline(document):
    return [token.tag for token in PARSER.parse(document) if token.type in ("heading_open", "tr_open", "td_open")]


def assert_inert(document, ours=()):
    assert {child.type for child in inline(document)} <= {"text", "code_inline", "softbreak", *ours}
    # What a forge turns into links and mentions after parsing.
    assert not any(re.search(r"@|://|www\.|#\d", child.content) for child in inline(document) if child.type == "text")
    assert not {token.type for token in PARSER.parse(document)} & {"html_block", "hr", "ordered_list_open"}


@pytest.mark.parametrize("text", HOSTILE)
def test_no_field_changes_the_page(text):
    document = render(filled_with(text))
    assert_inert(document, ours=("strong_open", "strong_close"))
    assert outline(document) == outline(render(filled_with("plain")))


@pytest.mark.parametrize("text", HOSTILE)
def test_a_critique_read_raw_has_no_top_heading_or_verdict(text):
    assert not [line for line in critique(filled_with(text)).splitlines() if re.match(r"##? |VERDICT", line)]


@settings(max_examples=400, deadline=None, database=None)
@given(texts)
def test_escaped_text_is_inert_and_complete_wherever_it_stands(text):
    def letters(shown):
        return re.sub(r"[\s`]", "", shown)

    for frame in ("{}", "### {}", "| {} |\n|---|"):
        document = frame.replace("{}", escaped(text))
        assert_inert(document)
        assert letters("".join(child.content for child in inline(document))) == letters(text.replace("\n", "\\n"))


@settings(max_examples=200, deadline=None, database=None)
@given(texts)
def test_quoted_text_stays_in_its_quote(text):
    document = quoted(text) + "\n\n### After"
    assert_inert(document)
    blocks = [token.type for token in PARSER.parse(document) if token.nesting == 1 and token.type != "paragraph_open"]
    assert blocks == ["blockquote_open", "heading_open"]


def test_ordinary_prose_needs_no_escapes():
    prose = "`cur.execute(sql, [a_b])` gets order_id (unchecked) in shop/cart.py:41, so a > b fails - twice."
    assert escaped(prose) == prose


def test_everything_left_out_is_named():
    files = tuple(FileResult(f"vendor/{number}.js", "skipped", "vendored") for number in range(50))
    document = render(report(files=files, added_dismissals=(Dismissal(id="abc123", reason="On purpose"),)))
    assert all(f"- `{file.path}`" in document for file in files)
    assert "| Performance | — skipped: no loop |" in document
    assert "| Logic | ⚠️ 1 finding |" in document
    assert "adds a dismissal of abc123: On purpose" in document


def test_an_outage_is_reported_with_its_cause():
    document = render(outage())
    assert document.startswith("## crossreview: UNREVIEWED\n")
    assert "> The server said 503." in document
    assert "**Unreviewed:** the reviewer failed\n\n- `shop/cart.py`" in document


def test_a_colon_and_dash_make_no_table():
    # GitHub's parser, unlike ours, takes this for a table of one column.
    assert quoted("a\n:-") == "> a\n> \\:-"
