import pytest

from tests.support.samples import FLAWED, injection, module, open_findings
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
SHARED = ".crossreview-dismissed.yaml"


@pytest.fixture
def ids(project, inline, model):
    project.stage({"refunds.py": FLAWED, "a.py": module("a")})
    model.script(reply(injection(), finding("a.py", "a_3 = 3")))
    return [found["id"] for found in inline.review()["findings"]]


def still_open(inline):
    return [found["id"] for found in open_findings(inline.review())]


def test_several_are_dismissed_together_or_not_at_all(project, cli, inline, ids):
    assert "`nope`" in cli("dismiss", *ids, "nope", "--reason", "Fine.", "--share", code=2).err
    assert "--reason" in cli("dismiss", *ids, code=2).err
    assert (still_open(inline), (project.root / SHARED).exists()) == (ids, False)
    assert cli("dismiss", *ids, ids[0].upper(), "--reason", "Fine.").out.count("Dismissed") == 2
    assert inline.review()["verdict"] == "APPROVED"


def test_an_undone_dismissal_blocks_again_with_no_request(cli, inline, model, ids):
    cli("dismiss", *ids, "--reason", "Fine.")
    inline.review()
    assert "`abcdef` is not dismissed" in cli("dismiss", "--undo", ids[0], "abcdef", code=2).err
    assert still_open(inline) == []
    assert f"Reopened {ids[0]}" in cli("dismiss", "--undo", ids[0]).out
    assert "Fine." not in cli("show", ids[0]).out
    assert (inline.review()["verdict"], still_open(inline), len(model.requests)) == ("REVISE", ids[:1], 1)


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_undo_takes_a_shared_entry_out_and_keeps_the_rest(project, cli, inline, ids, mark, line_end):
    ours = f'"{ids[0].upper()}":\n  reason: |\n    One.\n\n    Two.\n'
    rest = f"# Kept.\n{ids[1]}:   {{reason: Fine.}}  # also kept"
    project.stage({SHARED: mark + (ours + rest).replace("\n", line_end)})
    assert still_open(inline) == []
    assert f"Commit {SHARED}" in cli("dismiss", "--undo", ids[0]).out
    assert (project.root / SHARED).read_bytes().decode() == mark + rest.replace("\n", line_end)
    project.git("add", SHARED)
    assert still_open(inline) == ids[:1]


def test_sharing_and_undoing_leave_a_file_that_can_be_used_again(project, cli, inline, ids):
    for _ in range(2):
        cli("dismiss", *ids, "--share", "--reason", "Fine.")
        assert all(finding_id in (project.root / SHARED).read_text() for finding_id in ids)
        cli("dismiss", "--undo", *ids)
    project.git("add", SHARED)
    assert still_open(inline) == ids


def test_a_shared_file_that_cannot_be_edited_is_left_as_it_was(project, cli, inline, ids):
    cli("dismiss", ids[0], "--reason", "Fine.")
    flow = f"{{'{ids[0]}': {{reason: One}}, '{ids[1]}': {{reason: Two}}}}\n"
    project.write({SHARED: flow})
    assert "by hand" in cli("dismiss", "--undo", ids[0], code=2).err
    assert ((project.root / SHARED).read_text(), still_open(inline)) == (flow, ids[1:])
