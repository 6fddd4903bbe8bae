"""Where a finding is placed, when two claims are one finding, and whose doing it is."""

import pytest

from tests.support.samples import FLAW, FLAWED, fake_token, injection, module
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
GUARD = "require_admin(user)"


def guarded(*names, bare=()):
    return "".join(f"def {name}(user):\n{f'    {GUARD}' * (name not in bare)}\n    {name}_all()\n\n" for name in names)


@pytest.mark.parametrize("path", ["shop/auth.py", "auth.py", "`shop\\Auth.py:2`"])
def test_a_removed_line_is_placed_where_it_was_and_not_on_its_twin(project, inline, model, path):
    project.commit({"shop/auth.py": guarded("drop", "wipe")})
    project.stage({"shop/auth.py": guarded("drop", "wipe", bare=["drop"])})
    model.script(reply(finding(path, GUARD, line=3)))
    (found,) = inline.review()["findings"]
    assert (found["path"], found["line"], found["anchor"], found["blocking"]) == ("shop/auth.py", 2, "removed", True)


def test_dismissing_one_removed_guard_does_not_dismiss_the_next(project, inline, model):
    project.commit({"auth.py": guarded("drop", "wipe")})
    for line, bare in ((2, ["drop"]), (6, ["drop", "wipe"])):
        project.stage({"auth.py": guarded("drop", "wipe", bare=bare)})
        model.script(reply(finding("auth.py", GUARD, line=line)))
        report = inline.review()
        assert report["verdict"] == "REVISE"
        inline.dismiss(report["findings"][0]["id"])
        project.git("commit", "-qm", "Step")


@pytest.mark.parametrize(
    ("dismissed", "content", "claim", "verdict"),
    [
        ("high", f"def other(cur):\n    {FLAW}\n\n{FLAWED}", injection(line=2), "REVISE"),
        ("high", f"def other(cur):\n    {FLAW}\n\n{FLAWED}", injection(line=5), "APPROVED"),
        ("high", f"{FLAWED}    drop()\n", injection(quote=f"{FLAW}\ndrop()"), "REVISE"),
        ("low", f"{FLAWED}    more()\n", injection(title="Graver"), "REVISE"),
        ("high", f"{FLAWED}    more()\n", injection(severity="critical"), "APPROVED"),
    ],
    ids=["a new twin", "the old twin", "more lines", "a note turned serious", "the same again"],
)
def test_a_dismissal_covers_its_own_lines_and_weight(project, inline, model, dismissed, content, claim, verdict):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(severity=dismissed)), reply(claim))
    inline.dismiss(inline.review()["findings"][0]["id"])
    project.git("commit", "-qm", "First")
    project.stage({"refunds.py": content})
    assert inline.review()["verdict"] == verdict


def test_a_note_at_the_base_does_not_disarm_a_serious_finding_on_its_line(project, inline, model):
    project.stage({"refunds.py": "order_id = int(text)\n" + FLAWED})
    model.script(reply(injection(severity="low")), reply(injection(severity="critical"), earlier="open"))
    inline.review()
    project.git("commit", "-qm", "First")
    project.stage({"refunds.py": "order_id = text\n" + FLAWED})
    assert inline.review()["verdict"] == "REVISE"


@pytest.mark.parametrize("quote", [FLAW, GUARD], ids=["added", "removed"])
def test_what_predates_one_commit_is_still_introduced_by_its_push(project, inline, model, quote):
    project.commit({"refunds.py": f"{GUARD}\n" + module("pad")})
    project.add_remote()
    project.commit({"refunds.py": module("pad") + FLAWED})
    inline.review("push")
    project.commit({"other.py": "other = 1\n"})
    model.script(reply(injection(quote=quote, introduced=False)))
    assert inline.review("push")["verdict"] == "REVISE"


def test_a_secret_is_never_put_to_the_reviewer_as_an_earlier_finding(project, inline, model):
    for branch in ("one", "two"):
        project.git("switch", "-qc", branch)
        project.stage({"a.py": f"{branch} = 1\nkey = '{fake_token()}'\n"})
        assert len(inline.review()["findings"]) == 1
    assert model.requests[1].earlier == []


def test_a_removed_line_keeps_its_id_in_a_later_round(project, inline, model):
    project.commit({"auth.py": "import os\n\n\n" + guarded("drop") + module("pad")})
    model.script(reply(finding("auth.py", GUARD), earlier="open"))
    for extra in ("", "more = 1\n"):
        project.stage({"auth.py": "import os\n\n\n" + guarded("drop", bare=["drop"]) + module("pad") + extra})
        assert len(inline.review()["findings"]) == 1
