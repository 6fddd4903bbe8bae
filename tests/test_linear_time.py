"""No text makes one of our parsers crash, or take time that grows faster than the text.

A new parser is one more row of PARSERS. For a longer search, set FUZZ_EFFORT (10 takes some minutes) and FUZZ_SEED.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import pytest

from crossreview_hooks import patterns
from crossreview_hooks.agents import feedback
from crossreview_hooks.agents.events import parse_event, proposed_plan
from crossreview_hooks.agents.transcripts import parse_line
from crossreview_hooks.change.diff import parse_hunks
from crossreview_hooks.change.past import Logged
from crossreview_hooks.change.records import FileChange, Hunk, Line, Patch
from crossreview_hooks.config.load import load_settings, user_file
from crossreview_hooks.config.model import Settings
from crossreview_hooks.context.related.clues import clues_in, edits_of
from crossreview_hooks.context.related.outline import Source
from crossreview_hooks.context.related.ranking import around_edits
from crossreview_hooks.context.rule_markdown import imports_in, shortened
from crossreview_hooks.context.rule_scope import globs_of, parse_rule
from crossreview_hooks.ctx import order, table, values
from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.references import References
from crossreview_hooks.errors import UsageError
from crossreview_hooks.evaluation.case_file import read_rows
from crossreview_hooks.evaluation.mentions import find_mentions
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.gates.select import select_gates
from crossreview_hooks.install import agent_settings
from crossreview_hooks.ledger.dismissals import parse_shared
from crossreview_hooks.report import formats, markup
from crossreview_hooks.report.look import Look
from crossreview_hooks.report.text import render
from crossreview_hooks.reuse.quotes import Lines
from crossreview_hooks.review.reply import InvalidReplyError, parse_reply
from crossreview_hooks.ship.config import parse_suite
from crossreview_hooks.text import visible
from tests.report.samples import filled_with
from tests.support.fuzz import EFFORT, HOLE, Parser, check_linear, check_never_crashes
from tests.support.project import scratch_env


@pytest.fixture(autouse=True)
def scratch_home(tmp_path):
    """Some parsers read files in the user's home, which their rows write."""
    with patch.dict(os.environ, scratch_env(tmp_path / "home"), clear=True):
        yield


def as_bytes(text):
    return text.encode(errors="surrogateescape")


def as_file(text):
    """What a reader of UTF-8 files could pass on."""
    return as_bytes(text).decode(errors="replace")


def ctx_document(text):
    document = Document(as_file(text))
    document.values("Paths")
    document.body("goal")
    document.without("Branch").sections_other_than("timeline")
    document.with_value("Status", "done").with_lines("Timeline", ["- new"])


def ctx_table(text):
    parent = Document(as_file(text))
    table.listed_files(parent)
    table.cut_child(table.with_child(parent, "shop/ui", {"status": values.to_state("done", like="")}), "ui")


def ctx_value(text):
    text = as_file(text)
    for read in (values.state_of, values.branch_of, values.file_of, values.to_today, order._needs):
        read(text)
    for edit in (values.to_state("done", like=text), values.to_phase(2), values.to_name("new")):
        edit(text)
    values.patterns_of([text])


def ctx_references(text):
    children = ["shop/ui", "shop/返金"]
    folder = SimpleNamespace(files={name: f"{name}.md" for name in ["shop", *children]}, children=lambda _: children)
    folder.named = lambda _: None
    folder.repo = SimpleNamespace(root=Path(__file__).parent)
    for old, new in (("shop", "store"), ("shop/ui", "pay/web")):
        References(folder, old, new).rewritten(Path("shop/ui.md"), Document(as_file(text)))


def markdown(text):
    for write in (markup.escaped, markup.code, markup.quoted):
        write(text).encode()


def reports(text):
    report = filled_with(as_file(text))
    for name in formats.FORMATS:
        formats.render(report, name).encode()
    render(report, Look(colour=True, width=60))
    feedback.for_agent(report)


def settings(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_bytes(as_bytes(text))
    loaded = load_settings(None)
    load_gates(loaded)
    patterns.matches(loaded.exclude + loaded.withhold, "shop/cart.py")
    msgspec.json.encode(loaded)  # as a job is handed to the worker


def gitignore_pattern(text):
    patterns.typing_fault(text)
    patterns.matches((text, "!kept"), "shop/" + "a" * 100)


def gitignore_path(text):
    patterns.matches(("*a*a*a*b", "**/a/**/b/", "!kept"), as_file(text))


def agent_transcript(text):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    transcript = Path.home() / "transcript.jsonl"
    row = {"type": "response_item", "payload": message}
    transcript.write_bytes(json.dumps(row).encode() + b"\n" + as_bytes(text.replace("\n", " ")))
    event = {"hook_event_name": "Stop", "turn_id": "1", "transcript_path": str(transcript)}
    proposed_plan(parse_event(json.dumps(event).encode()))


def edit_agent_settings(text):
    edited = agent_settings.with_entries(as_file(text), Path("a.json"), agent_settings.entries("claude", on_stop=True))
    agent_settings.without_entries(edited, Path("a.json"), None)


def patch_of(path, text):
    sides = {"mode": "100644", "old_mode": "100644", "blob": "1", "old_blob": "2"}
    file = FileChange(status="M", path=path, old_path=path, raw_path=b"", raw_old_path=b"", **sides)
    lines = tuple(Line("+ -"[number % 3], number, line) for number, line in enumerate(text.split("\n")))
    return Patch(file, (Hunk(1, 1, "", lines),))


def gates_for(path, text):
    select_gates([patch_of(path, text)], Settings())


def related_clues(text):
    source = Source("shop/cart.pl", as_file(text))
    # With only equal lines, the two sides are the same at some lengths, and there is nothing to time.
    change = patch_of(source.path, f"added = 1\n{source.text}")
    clues_in([change], {source.path: source})
    around_edits(source, edits_of(change))


def diff_hunks(text):
    lines = as_bytes(text).split(b"\n")
    heading = b"index 1..2\n@@ -0,0 +1,%d @@ %s\n" % (len(lines), lines[0])
    parse_hunks(heading + b"".join(b"+%s\n" % line for line in lines))


def quote_search(text):
    haystack = Lines.of_text(text)
    for quote in (text[:3], text[: len(text) // 2], text[: len(text) // 2] + "?"):
        list(haystack.find(quote))
        haystack.holding(quote)


MARKDOWN = [
    "`",
    "` ",
    "`a",
    "``",
    "|",
    "\\",
    "_",
    "a_",
    "&",
    "&a",
    ":a",
    "#",
    "1",
    "@",
    "www.",
    " ",
    "\n ",
    " · ",
    "\x1b",
]
YAML = [
    *("[", "]", "{", "}", "- ", "? ", ": ", ", ", "'", '"', "|\n", "\n  ", "#", "1:", "0x", "f", "2027-13-01", "off"),
    *("&a ", "*a", "&b<N> [*a, *a], ", "<<: ", "!!int ", "!!bool ", "!!map ", "!!set ", "!!binary ", "!!timestamp "),
    *('"\\ud800"', '"\\U99999999"', ".inf", "k<N>: v\n", "a<N>, "),
]
JSON = ["[", "]", "{", "}", '{"a":', '"', "\\", '\\"', "\\ud800", ",", "1", "1e999", "null", '"a",', '{\\"a\\":']
CODE = ['"select ', "for a, ", "replace(", "aB", "A", "a_", "name<N> ", "://a:", "(/^", "secret=", " ", "x\n", "\f"]
CODE += ["import a, ", "from a import (\n", "* a*", "1.2.", "use a::{"]
TOOL_OUTPUT = {"type": "function_call_output", "call_id": 1, "output": HOLE}


def commit_message(text):
    find_mentions([Logged("f" * 40, [], as_file(text)), Logged("1a2b3c4d" * 5, [], "Start (#1)")], ["shop"])


def list_of_cases(text):
    path = Path.home() / "cases.tsv"
    path.write_bytes(as_bytes(text))
    with suppress(UsageError):
        read_rows(path)


PARSERS = {
    "commit message": Parser(
        commit_message,
        ["1a2b3c4 ", "#1 ", "Fix ", "bug in ", "reverts ", "this commit", "https://a/commit/", *"\n (:"],
        (HOLE, f'Revert "{HOLE}'),
    ),
    "list of cases": Parser(
        list_of_cases,
        ["commit", "fix", "a<N>", "\n", *'\t,;| "#-[{'],
        (HOLE, f"commit,fix\n{HOLE}", f"commit fix\n{HOLE}", f'{{"cases": {HOLE}'),
    ),
    "ctx document": Parser(
        ctx_document,
        [
            *("#", "## N\n", "## Timeline\n", "**Branch**: x\n", "**Paths**:\n", "- a\n", "  ", "\n", "\r\n", "---\n"),
            *("```", "```a\n", "~~~\n", "`", "<!--", "<!--\n", "<!-- a -->", "-->", "**", "Status:"),
        ],
        (HOLE, f"# T\n**Paths**:\n{HOLE}", f"## Goal\n{HOLE}"),
    ),
    "rule file's Markdown": Parser(
        lambda text: (imports_in(text), shortened(visible(text), 100)),
        ["\n", " ", "#", "## Review", "```", "~~~", "@", "@a<N>.md", "(", "."],
        (HOLE, f"# Rules\n{HOLE}"),
    ),
    "rule file": Parser(
        lambda text: globs_of("a.mdc", parse_rule(as_file(text)).keys),
        ["---\n", "---", "\n", "globs:", "- ", "k<N>: v\n", *"{},[]*/\\\"' #!", "{a,b}", "a<N>,", "**/"],
        (HOLE, f"---\nglobs: {HOLE}\n---\nA rule"),
    ),
    "ctx table": Parser(
        ctx_table,
        ["|", "\\", "\\|", " ", "`", "*", "ui", "ui.md", "[", "\n|", "\n\n|", "##", "\n| t<N> | t<N>.md | wip |"],
        (f"## Sub Contexts\n{HOLE}", f"## Sub Contexts\n| Theme | File | Status |\n|-|-|-|\n| ui | {HOLE}"),
    ),
    "ctx value": Parser(
        ctx_value,
        [
            *"`[]({},\"' -*_1.",
            " (",
            "[a](",
            "{a,b}",
            "{a,b}{c,d}{e,f}<N> ",
            " — ",
            "<!--,",
            "(,",
            " and ",
            "✅",
            "done",
        ],
    ),
    "ctx references": Parser(
        ctx_references,
        ["shop", "ui ", "shop/ui ", "返金", "/", ".md", "[ui](", ")", "branch ", "ctx ", "| ui ", "<!--", "## N\nui\n"],
        (HOLE, f"**depends_on**: {HOLE}", f"## Sub Contexts\n{HOLE}"),
    ),
    "Markdown escapes": Parser(markdown, MARKDOWN),
    "reports": Parser(reports, MARKDOWN, length=2000),
    "settings": Parser(
        settings,
        YAML,
        (
            *(f"{key}: {HOLE}" for key in ("mode", "timeout", "exclude", "reviewer", "base", "gates", "providers")),
            *(f"gates:\n  logic:\n    {key}: {HOLE}" for key in ("always", "guidance", "triggers")),
            f"gates:\n  logic:\n    triggers:\n    - words: {HOLE}",
            f"base: &a [x, y]\nexclude: [{HOLE}]",
            HOLE,
        ),
        length=6000,
    ),
    "shared dismissals": Parser(
        lambda text: parse_shared(as_bytes(text)),
        [*YAML, "a<N>: {reason: r}\n"],
        (HOLE, f"abc123: {HOLE}", f"abc123:\n  reason: {HOLE}", f"abc123:\n  reason: r\n  severity: {HOLE}"),
        length=6000,
    ),
    "ship's config": Parser(
        lambda text: as_bytes(parse_suite(as_bytes(text)).command),
        YAML,
        (HOLE, f"test: {HOLE}", f"test:\n  command: {HOLE}", f"test:\n  command: make\n  required: {HOLE}"),
        length=6000,
    ),
    "gitignore pattern": Parser(
        gitignore_pattern, [*"*?[]!\\/{},.-", "*a", "**/", "[z-a]", "[a-z]", "[[:alpha:]]", ".a", ".a,"], length=2000
    ),
    "gitignore path": Parser(gitignore_path, ["a", "a/", "/", "./", "kept", "f<N>/"]),
    "agent event": Parser(
        lambda text: proposed_plan(parse_event(as_bytes(text))),
        JSON,
        (
            HOLE,
            f'{{"hook_event_name": "PreToolUse", "tool_name": "ExitPlanMode", "tool_input": {{"plan": {HOLE}}}}}',
            f'{{"hook_event_name": "Stop", "turn_id": "1", "transcript_path": "{HOLE}"}}',
        ),
    ),
    "agent's plan": Parser(agent_transcript, ["<proposed_plan>\n", "</proposed_plan>\n", "<proposed_plan> ", *JSON]),
    "agent's settings": Parser(
        edit_agent_settings,
        [*JSON, " ", '{"hooks": [{"command": "crossreview-hooks/agent"}]},', '{"hooks": []},'],
        (HOLE, f'{{"hooks": {{"Stop": [{HOLE} {{}}]}}}}', f'{{\n{HOLE}"a": [[1, 2]]}}'),
    ),
    "transcript": Parser(
        lambda text: parse_line(as_bytes(text)),
        JSON,
        (
            HOLE,
            f'{{"type": "user", "message": {{"content": {HOLE}}}}}',
            json.dumps({"type": "response_item", "payload": TOOL_OUTPUT}),
        ),
    ),
    "gates by content": Parser(lambda text: gates_for("shop/cart.py", as_file(text)), CODE),
    "gates by path": Parser(lambda text: gates_for(as_file(text), "x"), ["a/", ".", ".in", "test", "_", "aB", "/."]),
    "related code": Parser(related_clues, ["sub f<N> {\n", "}\n", "  ", "a_b = ", "a_b", "\n", *CODE], length=8000),
    "diff hunks": Parser(diff_hunks, ["@@ -1 +1 @@\n", "--- a/f\n", "++ b/f\n", "diff --git a/1 b/1\n", "\\", *CODE]),
    "quote search": Parser(quote_search, ["a", "a\n", "ab\n", " ", "\n", "x = <N>\n", "\x1b"]),
    "reply": Parser(
        parse_reply,
        JSON,
        (HOLE, f'{{"verdict": "APPROVED", "summary": "{HOLE}", "gates": [], "findings": [], "earlier": []}}'),
        refuses_with=InvalidReplyError,
    ),
}


@pytest.mark.parametrize("name", PARSERS)
def test_no_text_crashes_it(name):
    check_never_crashes(PARSERS[name])


@pytest.mark.parametrize("name", PARSERS)
@pytest.mark.slow
def test_its_time_is_linear(name):
    check_linear(PARSERS[name])


def test_a_long_label_does_not_indent_every_line_by_its_length():
    lines = Look(width=60).hang("label " * 1000, "word " * 1000)
    assert max(map(len, lines[1:])) < 100


@pytest.mark.slow
def test_quadratic_time_is_noticed():
    def quadratic(text):
        for end in range(len(text)):
            text[:end].split("a")

    with pytest.raises(pytest.fail.Exception, match="grows faster"):
        check_linear(Parser(quadratic, ["a"], length=8000 // EFFORT))
