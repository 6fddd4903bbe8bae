import json
import shutil

import pytest

from tests.ctx.driving import child, everything, read
from tests.support.samples import FIXED, FLAWED, injection, statuses
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex")
FILE = child("shop/refunds")
TEXT = "# Refunds\n**Branch**: work\n**Paths**: shop/**\n**Goal**: Refund in part\n\n## Timeline\n"


def timeline(project):
    return [line[19:].partition(" <!--")[0] for line in read(project, FILE).removeprefix(TEXT).splitlines()]


def test_an_approval_is_recorded_once_for_each_change(project, model, cli):
    project.git("switch", "-qc", "work")
    project.commit({"shop/a.py": "a = 1\n", "other.py": "b = 1\n"})
    project.write({FILE: TEXT, "shop/draft.py": "draft = 1\n"})
    model.script(reply(finding("shop/a.py", "a = 1", severity="low")), reply(earlier="open", verdict="APPROVED"))
    report = json.loads(cli("review", "--ctx", "refunds", "--format", "json").out)
    assert statuses(report) == {
        FILE: "skipped",
        "other.py": "skipped",
        "shop/a.py": "reviewed",
        "shop/draft.py": "reviewed",
    }
    assert "Refund in part" in model.requests[0].prompt
    (entry,) = timeline(project)
    assert entry.startswith("APPROVED `main..work") and "Logic" in entry and entry.endswith("1 note left")

    cli("review", "--ctx", "refunds")
    project.git("add", "-A")
    project.git("commit", "-qm", "All")
    cli("review", "--ctx", "refunds")
    assert timeline(project) == [entry] and len(model.requests) == 1

    # Another clone's first review has the same id as ours had, and must still be recorded.
    project.commit({"shop/a.py": "a = 2\n"})
    shutil.rmtree(project.root / ".git/crossreview")
    project.git("switch", "-q", "main")
    project.write({FILE: project.git("show", f"work:{FILE}") + "\n", "shop/unrelated.py": "x = 1\n"})
    assert "unrelated" not in cli("review", "--ctx", "refunds").out + model.requests[-1].text
    assert len(timeline(project)) == 2


def test_hooks_edit_nothing_and_update_brings_in_commits_and_results_once(project, model, inline, cli):
    project.commit({FILE: TEXT})
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FLAWED}, "Add <!-- [refunds](x) \x1b")
    model.script(reply(injection()), reply())
    before = everything(project)
    assert inline.review("push", origin="pre-push")["verdict"] == "REVISE"
    assert "Refund in part" in model.requests[0].prompt and everything(project) == before
    assert "work  REVISE (push, " in cli("ctx", "list").out
    project.commit({"refunds.py": FIXED}, "Bind the id")
    for origin in ("background", "pre-push"):
        inline.review("push", origin=origin)
    inline.review("staged")
    assert "work  APPROVED (push, " in cli("ctx", "list").out

    cli("ctx", "update")
    entries = timeline(project)
    approved, first, second, diff, revise = sorted(entries, key=lambda entry: (entry[:4], entry[15:]))
    assert first.endswith("Add \\<!-- \\[refunds\\](x) \\\\x1b") and second.endswith("Bind the id")
    assert revise.startswith("REVISE") and revise.endswith("1 blocking finding · 0 notes left · from pre-push")
    assert approved.endswith("from background") and entries.index(revise) < entries.index(approved)
    assert diff == "Diff `main..work`: 1 file changed, +2 -0 (`refunds.py`)"

    project.git("commit", "-qam", "Update the ctx")
    project.git("switch", "-q", "main")
    project.commit({"upstream.py": "u = 1\n"})
    project.git("rebase", "-q", "main", "work")
    assert "up to date" in cli("ctx", "update").out and timeline(project) == entries


def test_update_says_what_is_missing(project, cli):
    project.write({FILE: TEXT, child("shop/b"): ""})
    assert "no branch work" in cli("ctx", "update", "refunds").err
    assert "ctx branch shop/b BRANCH" in cli("ctx", "update", "b", code=2).err


def test_entries_stand_in_order_of_time(project, model, cli):
    project.git("switch", "-qc", "work")
    for day in ("01", "20"):
        project.stage({f"shop/day{day}.py": "a = 1\n"})
        project.git("commit", "-qm", f"Day {day}", env={"GIT_COMMITTER_DATE": f"2020-01-{day}T12:00"})
    project.commit({"shop/now.py": "a = 1\n"}, "Now")
    project.write({FILE: TEXT + "- 2020-01-10 09:00 Met the team\n"})
    cli("review", "--ctx", "refunds")
    cli("ctx", "update")
    entries = timeline(project)
    for entry, word in zip(entries, ["Day 01", "Met the team", "Day 20", "Now", "APPROVED", "Diff"], strict=True):
        assert word in entry, entries


@pytest.mark.parametrize("below", ["Refund part\nof an order\n", "\nRefund part of an order\n\nOther prose\n"])
@pytest.mark.parametrize("after", ["**Owner**: Ann\n", "## Notes\nOther prose\n"])
def test_a_goal_below_its_key_is_read(project, cli, below, after):
    project.git("switch", "-qc", "work")
    project.commit({"shop/a.py": "a = 1\n"})
    project.write({FILE: f"# Refunds\n**Branch**: work\n**Goal**:\n{below}{after}"})
    prompt = cli("review", "--ctx", "refunds", "--show-prompt").out
    assert "Refund part of an order" in prompt and "Ann" not in prompt and "Other prose" not in prompt


@pytest.mark.parametrize("command", [["review", "--ctx"], ["ship"]])
def test_a_missing_branch_comes_with_the_command_that_creates_it(project, cli, command):
    project.write({FILE: TEXT})
    assert "git switch -c work" in cli(*command, "refunds", code=2).err
