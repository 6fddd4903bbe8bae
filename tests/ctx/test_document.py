import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossreview_hooks.ctx import values
from crossreview_hooks.ctx.document import Document


@pytest.mark.parametrize(
    "text",
    [
        "# T\n**Branch**: feature/x\n",
        "\ufeff**Branch**: feature/x",
        "# T\r\n- **branch:** `feature/x`  \r\n",
        "# T\r* **BRANCH** : feature/x (from main)\r",
        "# 返金\n・**Branch**：feature/x（作業中）\n",
        "# T\n1. __Branch__:\u00a0[feature/x](https://example.invalid)\n",
        "---\nbranch: feature/x\n---\n# T\n",
        "# T\n> **Branch**: refs/heads/feature/x\n",
        "# T\n```\n**Branch**: example\n```\n<!--\n**Branch**: old\n-->\n**Branch**: feature/x <!-- was y -->\n",
        "# T\n## Timeline\n- **Branch**: old\n## Notes\nBranch: prose\n- **Branch**: feature/x\n",
        "# T\n```\n**Branch**: feature/x\n",
    ],
)
def test_a_key_as_people_type_it_is_read_and_set_in_place(text):
    document = Document(text)
    assert values.branch_of(document.value("Branch")) == "feature/x"
    assert document.with_value("Branch", "new").text == text.replace(document.value("Branch"), "new")


@pytest.mark.parametrize("text", ["", "-", "—", "(none)", "TBD", "なし", "_none_"])
def test_a_placeholder_is_no_branch_path_or_plan(text):
    assert (values.branch_of(text), values.patterns_of([text]), values.file_of(text)) == (None, (), "")


@pytest.mark.parametrize("name", ["none", "fix,", "a<b>", "機能/返金", "x（y）", "'q'"])
def test_any_branch_name_is_read_back_as_it_was_written(name):
    assert values.branch_of(Document("").with_value("Branch", values.spell_branch(name)).value("Branch")) == name


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("**Paths**: shop/**, tests/*.py\n- a note\n", ("shop/**", "tests/*.py")),
        ("**Paths**: **/*.py docs/ (for now)\n", ("**/*.py", "docs/")),
        ('**Path**: ["shop/**", "my docs/"]\n', ("shop/**", "my docs/")),
        ("**Paths**: `my docs/`、`./src/*.{js,ts}`\n", ("my docs/", "/src/*.js", "/src/*.ts")),
        ("**Paths**:\r\n- shop/** — the code\r\n- `tests/`\r\n- **Status**: done\r\n", ("shop/**", "tests/")),
        ("**Paths**:\n\n- shop/**\n- tests/\n\n- a note\n", ("shop/**", "tests/")),
        ("- **Paths**:\n  - shop/**\n- a note\n", ("shop/**",)),
        ("**Paths**: [id].tsx, app/[slug]\n", ("[id].tsx", "app/[slug]")),
    ],
)
def test_paths_on_one_line_or_in_a_list(text, patterns):
    assert values.patterns_of(Document(text).values("Paths")) == patterns


@pytest.mark.parametrize(
    ("state", "spellings"),
    [
        ("active", ["", "🔄", "active 🔄", "🔧 In Progress", "IN-PROGRESS", "進行中"]),
        ("blocked", ["🔒 blocked", "⏳ Waiting", "**waiting** until ledger is done ✅"]),
        ("done", ["✅", "✅ Done", "done ✅", "完了"]),
        ("ready", ["Ready", "✅ ready"]),
        (None, ["not done", "未完了", "parked"]),
    ],
)
def test_both_vocabularies(state, spellings):
    assert [values.state_of(text) for text in spellings] == [state] * len(spellings)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# T\r\n- **Status**: x\r\n\r\ntext", "# T\r\n- **Status**: x\r\n- **Branch**: b\r\n\r\ntext"),
        ("# T\n**Paths**:\n- a\n- b\n", "# T\n**Paths**:\n- a\n- b\n**Branch**: b\n"),
        ("\ufeff# T", "\ufeff# T\n**Branch**: b\n"),
        ("\ufefftext\r\n", "\ufeff**Branch**: b\r\ntext\r\n"),
        ("---\na: 1\n---\ntext\n", "---\na: 1\n---\n**Branch**: b\ntext\n"),
        ("**Branch**:\r\n", "**Branch**: b\r\n"),
        ("# T\n**Status**: x <!-- a -->\n", "# T\n**Status**: x <!-- a -->\n**Branch**: b\n"),
    ],
)
def test_a_new_key_goes_beside_the_others(before, after):
    assert Document(before).with_value("Branch", "b").text == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# T\r\n## 📅 TIMELINE\r\n- a\r\n\r\n## N\r\n", "# T\r\n## 📅 TIMELINE\r\n- a\r\n- b\r\n\r\n## N\r\n"),
        ("## Timeline\n### May\n- a\n\n---\n## N", "## Timeline\n### May\n- a\n- b\n\n---\n## N"),
        ("# Timeline of x\ntext", "# Timeline of x\ntext\n\n## Timeline\n- b\n"),
        ("```\n## Timeline\n```\n", "```\n## Timeline\n```\n\n## Timeline\n- b\n"),
        ("## Timeline\n| a |\n", "## Timeline\n| a |\n\n- b\n"),
        ("", "## Timeline\n- b\n"),
        ("# T\ntext\r", "# T\ntext\r\n\n## Timeline\n- b\n"),
    ],
)
def test_lines_go_at_the_end_of_their_section(before, after):
    assert Document(before).with_lines("Timeline", ["- b"]).text == after


PIECES = ["# T", "## Timeline", "## N", "**Status**: x", "- **Paths**:", "  - a", "```", "<!--", "-->", "---", "語", ""]


@settings(max_examples=300, deadline=None, database=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["\n", "\r\n", ""]))), st.booleans())
def test_an_addition_is_one_insertion_that_can_be_read_back(lines, bom):
    text = "\ufeff" * bom + "".join(map("".join, lines))
    keyed, lined = Document(text).with_value("Branch", "b"), Document(text).with_lines("Timeline", ["- new"])
    assert keyed.value("Branch") == "b" and "- new" in lined.body("timeline")
    for edited in (keyed.text, lined.text):
        added = len(edited) - len(text)
        assert any(edited[:at] + edited[at + added :] == text for at in range(bom, len(text) + 1))
