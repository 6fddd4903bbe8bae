"""What a hook leaves on a real terminal of 80 by 24."""

import pytest

from crossreview_hooks.report.ending import finding_rows
from crossreview_hooks.report.look import Look
from tests.install.configs import config, local
from tests.report import samples
from tests.support.samples import FIXED, FLAW, FLAWED, fake_token, injection, module
from tests.support.screen import in_terminal
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex", "no_related_code")
BOUND = FIXED.splitlines()[1].strip()
LONG_PATH = "services/payments/internal/adapters/postgres/repositories/refund_repository.py"


@pytest.fixture
def hooked(project):
    project.add_remote()
    project.git("switch", "-qc", "work")
    project.crossreview("install", "--hook", "pre-push")
    return project


def push(project, *refs):
    return in_terminal(project, "git", "push", "--quiet", "origin", *refs or ["work"])


def row_with(shown, *parts):
    return max(number for number, row in enumerate(shown.rows) if all(part in row for part in parts))


def test_the_last_screen_has_each_blocker_and_offers_the_fix_first(hooked, model):
    hooked.commit({"refunds.py": FLAWED, LONG_PATH: module("a")})
    wide = finding(LONG_PATH, "a_7 = 7", title="订单编号被直接拼接进语句" * 5, problem="攻击者可以删除所有记录。" * 12)
    model.script(reply(wide, injection(severity="critical", replacement=BOUND)))
    shown = push(hooked)
    critical, high = (found["id"] for found in hooked.json("show")["findings"])

    first = row_with(shown, critical, "critical", "refunds.py:2", "Order id is formatted into SQL")
    assert row_with(shown, high, "high", "refund_repository.py:8", "订单编号") == first + 1
    assert "2 blocking findings" in shown.rows[first + 2]
    assert row_with(shown, f"crossreview fix {critical}") < row_with(shown, "crossreview dismiss ID")
    assert shown.rows[row_with(shown, "failed to push") - 1] == "VERDICT: REVISE"
    assert f"{LONG_PATH}:8" in shown.raw

    tall = in_terminal(hooked, "crossreview", "show", high)
    problem = tall.rows[row_with(tall, "Problem") + 1 : row_with(tall, "Cause")]
    assert len(problem) > 2 and all(row.startswith(" " * 15) for row in problem)


def test_if_blockers_overflow_the_screen_the_worst_stay_on_it(hooked, model):
    hooked.commit({"a.py": module("a")})
    claims = [finding("a.py", f"a_{number} = {number}", line=number + 1) for number in range(30)]
    model.script(reply(*claims[1:], claims[0] | {"severity": "critical"}))
    shown = push(hooked)
    assert "30 blocking findings" in shown.rows[row_with(shown, "critical", "a.py:1 ") + 1]


def test_several_refs_share_one_ending_which_comes_last(hooked, model):
    for name in "abc":
        hooked.git("switch", "-qc", name, "main")
        hooked.commit({f"{name}.py": module(name)})

    def answer(request):
        return reply(*(finding(f"{name}.py", f"{name}_1 = 1") for name in "ab" if f"{name}_1 = 1" in request.prompt))

    model.script(answer)
    shown = push(hooked, "a", "b", "c")
    assert row_with(shown, "high", "b.py:2") == row_with(shown, "high", "a.py:2") + 1
    assert "In push of a" in shown.text and "APPROVED" not in shown.text
    assert (shown.returncode, shown.raw.count("VERDICT"), shown.raw.count("crossreview dismiss")) == (1, 3, 1)


def test_under_a_framework_the_ending_follows_the_other_hooks(project, model):
    noisy = local("pre-push", id="noisy", name="noisy", entry="seq 40")
    project.commit(config(noisy, local("pre-push")))
    project.add_remote()
    project.run("prek", "install", "--hook-type=pre-push")
    project.git("switch", "-qc", "work")
    project.commit({"refunds.py": FLAWED})
    model.script(reply(injection(replacement=BOUND)))
    for _ in ("the id by itself", "the script that it has put in place"):
        shown = push(project)
        assert row_with(shown, "high", "refunds.py:2", "Order id") < row_with(shown, "crossreview fix")


def test_the_code_is_the_reviewed_trees_masked_and_inert_also_in_a_replay(hooked, model):
    secret = f'token = "{fake_token()}"  # gitleaks:allow'
    hooked.commit({"refunds.py": f'{secret}\n{FLAWED}title = "\x1b]0;x\a\u202e\u200f"\n'})
    hooked.write({"refunds.py": f"# unsaved thought\n{FIXED}"})
    model.script(reply(injection()))
    first = hooked.run("git", "push", "origin", "work").stderr
    again = hooked.run("git", "push", "origin", "work").stderr
    for said in (first, again):
        assert '      1 | token = "[MASKED:' in said
        assert f"    > 3 |     {FLAW}\n        |     {'^' * len(FLAW)}\n" in said
        assert '      4 | title = "\\x1b]0;x\\x07\\u202e\\u200f"' in said
        assert fake_token() not in said and "unsaved" not in said
    assert "replayed" in again and "uncommitted edits to refunds.py" in again
    assert "uncommitted edits to refunds.py" in hooked.crossreview("status").stdout
    assert fake_token().encode() not in (hooked.root / ".git/crossreview/ledger.sqlite").read_bytes()

    hooked.git("checkout", "refunds.py")
    hooked.write({"README.md": "Another file\n"})
    coloured = push(hooked).raw
    assert "\x1b[34mdef" in coloured and "\x1b]" not in coloured and "uncommitted" not in coloured
    assert "\x1b[3" not in in_terminal(hooked, "crossreview", "show", env={"NO_COLOR": "1"}).raw


def test_the_code_follows_a_finding_that_stays_open(project, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(earlier="open"))
    inline.review()
    project.stage({"refunds.py": f"import db\n{FLAWED}"})
    (found,) = inline.review()["findings"]
    assert (found["line"], found["excerpt"]["before"]) == (3, ["import db", "def release(cur, order_id):"])


def test_a_staged_review_tells_of_a_fix_that_is_not_staged(project, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()))
    assert project.review("--staged")["uncommitted"] == []
    project.write({"refunds.py": FIXED})
    assert "refunds.py were not reviewed. Stage them" in project.crossreview("review", "--staged").stdout


def test_an_approved_push_takes_a_few_lines_and_prints_a_note_once(hooked, model):
    hooked.commit({"refunds.py": FLAWED, "uv.lock": "x\n"})
    model.script(reply(injection(severity="low"), verdict="APPROVED"), reply(earlier=None))
    first = push(hooked)
    assert row_with(first, "VERDICT: APPROVED") < 10
    for words in ("Gates run: Security:Injection", "Gates skipped: ", "(lock file): uv.lock", "Order id", "1 new note"):
        assert words in first.text

    hooked.commit({"refunds.py": f"{FLAWED}more = 1\n"})
    second = push(hooked).text
    assert "1 earlier note" in second and "Order id" not in second
    assert "Order id" in hooked.crossreview("show").stdout


def test_a_ref_that_went_unreviewed_is_named_beside_the_blockers(hooked, model):
    for name in "ab":
        hooked.git("switch", "-qc", name, "main")
        hooked.commit({f"{name}.py": module(name)})
    model.script(lambda request: reply(finding("a.py", "a_1 = 1")) if "a_1 = 1" in request.prompt else Fail(401))
    shown = push(hooked, "a", "b")
    assert row_with(shown, "a.py:2") < row_with(shown, "push of b", "not logged in") < row_with(shown, "REVISE")


def test_a_blockers_row_fits_a_narrow_terminal():
    (row,) = finding_rows([samples.finding(path=LONG_PATH, severity="critical", line=7)], Look(width=40))
    assert len(row) <= 40 and "ry.py:7" in row
