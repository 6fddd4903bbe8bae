import pytest

from crossreview_hooks.context.documents import governing_documents
from tests.support.samples import FIXED, FLAWED, fake_token, injection, statuses
from tests.support.standin import finding, read, reply

PLAN = "# Plan: refunds\n\n## Approach\n1. Drop the column.\n2. Add the endpoint.\n"
LOG = "PLAN-REVIEW-LOG.md"


def flaw(**fields):
    return finding("PLAN.md", "1. Drop the column.", **{"gate": "plan", "title": "No rollback"} | fields)


def test_rounds_on_one_thread_an_append_only_log_and_approval_of_exact_content(project, model):
    project.write(
        {"PLAN.md": PLAN + f"Key {fake_token()}\n", "draft.py": "uncommitted = 1\n", "CONTEXT.md": "**Hold**: x\n"}
    )
    model.script(read("draft.py"), reply(flaw(introduced=False)), reply())
    first = project.crossreview("plan")
    assert first.returncode == 1 and "PLAN.md:4  No rollback" in first.stdout
    assert "round 1 of 5" in first.stderr and LOG in first.stderr
    assert "uncommitted = 1" in model.requests[1].tool_outputs[0] and "CONTEXT.md" in model.requests[0].prompt
    assert fake_token() not in model.requests[1].text
    log = (project.root / LOG).read_text()
    assert project.json("plan")["replayed"] and (project.root / LOG).read_text() == log

    project.write({"PLAN.md": PLAN.replace("Drop", "Back up, then drop")})
    second = project.json("plan", "--respond", "Added a backup.")
    assert (second["verdict"], second["round"], second["subject"]) == ("APPROVED", 2, "plan")
    assert model.requests[2].thread == model.requests[0].thread and "+1. Back up" in model.requests[2].prompt
    added = (project.root / LOG).read_text().removeprefix(log)
    assert log.startswith("# Plan Review Log") and "No rollback" in log
    assert added.index("Added a backup") < added.index("## Round 2") < added.index("VERDICT: APPROVED")

    project.write(
        {"PLAN.md": b"\xef\xbb\xbf" + PLAN.replace("Drop", "Back up, then drop").replace("\n", "\r\n").encode()}
    )
    assert project.json("plan")["replayed"]
    project.write({"PLAN.md": PLAN + "3. One more.\n"})
    assert not project.json("plan")["replayed"]


def test_at_the_cap_each_open_point_stands_beside_the_objection(project, inline_commands, model):
    project.write({"PLAN.md": PLAN})
    model.script(reply(flaw()), reply(earlier="open"))
    project.crossreview("plan", "--rounds", "2", "--log", "other.md")
    result = project.crossreview("plan", "--rounds", "2", "--log", "other.md", "--respond", "Nobody reads it.")
    assert (
        result.stdout.index("No rollback")
        < result.stdout.index("author: Nobody reads it.")
        < result.stdout.index("DEADLOCK")
    )
    assert "VERDICT: DEADLOCK" in (project.root / "other.md").read_text() and not (project.root / LOG).exists()


def test_a_template_that_is_not_filled_in_is_never_sent(project, inline_commands, model):
    project.crossreview("plan", "--init")
    assert "PLAN.md is still the template" in project.crossreview("plan").stderr and not model.requests
    project.stage({"cart.py": "total = 1\n"})
    assert "as it is still the template" in " ".join(project.review()["notices"])
    assert len(model.requests) == 1


def test_init_overwrites_nothing_and_bad_plans_are_named(project, inline_commands, model, tmp_path):
    assert "does not exist" in project.crossreview("plan").stderr
    assert project.crossreview("plan", "--init").returncode == 0
    assert "## Out of scope" in (project.root / "PLAN.md").read_text()
    project.write({"PLAN.md": PLAN, "empty.md": "\n", "wide.md": PLAN.encode("utf-16")})
    assert project.crossreview("plan", "--init").returncode == 2 and (project.root / "PLAN.md").read_text() == PLAN
    (project.root / "link.md").symlink_to(project.home / ".gitconfig")
    (project.root / LOG).symlink_to(project.home / ".gitconfig")
    for name, words in {
        "empty.md": "is empty",
        "wide.md": "UTF-8",
        "link.md": "out of the",
        "PLAN.md": "plain file",
    }.items():
        result = project.crossreview("plan", name)
        assert result.returncode == 2 and words in result.stderr
    assert model.requests == []


def test_a_bare_review_picks_its_mode_and_hooks_leave_missing_steps_alone(project, inline_commands, model):
    project.add_remote()
    project.git("switch", "-qc", "feature")
    project.write({"PLAN.md": PLAN})
    assert "plan review" in project.crossreview("review").stdout

    missing = finding("PLAN.md", "2. Add the endpoint.", gate="plan-steps", title="Step 2 is missing")
    model.script(lambda request: reply(missing) if request.gates == ["plan-steps"] else reply())
    project.stage({"refunds.py": FIXED})
    report = project.review()
    assert (report["subject"], report["verdict"]) == ("code-against-plan", "REVISE")
    assert statuses(report, "gates")["logic"] == "clean" and len(model.requests) == 3
    assert "Step 2 is missing" in (project.root / LOG).read_text()
    project.git("commit", "-qm", "Half")
    assert project.review()["replayed"]
    assert project.crossreview("hook", "pre-push").returncode == 0

    model.script(reply())
    project.commit({"endpoint.py": "route = 1\n"})
    assert project.review("--branch", "--plan", "PLAN.md")["verdict"] == "APPROVED"


def test_the_first_check_against_a_plan_is_round_one_however_many_the_code_took(project, inline_commands, model):
    model.script(reply(injection()), reply())
    for code in (FLAWED, FIXED):
        project.stage({"refunds.py": code})
        report = project.review("--staged")
    assert (report["verdict"], report["round"]) == ("APPROVED", 2)
    project.write({"PLAN.md": PLAN})
    assert project.review("--staged", "--plan", "PLAN.md")["round"] == 1


def test_an_old_plan_is_not_held_against_new_code(project, inline_commands, model):
    project.commit({"PLAN.md": PLAN})
    project.git("switch", "-qc", "feature")
    project.stage({"refunds.py": FIXED})
    assert (project.review()["subject"], len(model.requests)) == ("code", 1)


TREE = ["CONTEXT-MAP.md", "CONTEXT.md", "docs/adr/0001-a.md", "src/loan/Glossary.md", "src/loan/docs/adr/0001-b.md"]
TREE += ["src/pay/CONTEXT.md", "src/pay/docs/adr/0001-c.md", "src/pay/my-context.md"]


@pytest.mark.parametrize(
    ("touched", "expected"),
    [(["src/loan/x/a.py"], [0, 3, 2, 4]), (["src/loans.py"], [0, 1, 2]), (None, [0, 1, 3, 5, 2, 4, 6])],
)
def test_the_nearest_glossary_and_the_enclosing_records_govern(touched, expected):
    assert governing_documents(TREE, touched) == [TREE[index] for index in expected]


def test_an_old_plan_does_not_divert_a_bare_review_from_a_secret(project, inline_commands, model):
    project.commit({"PLAN.md": PLAN})
    project.stage({".env": f"TOKEN={fake_token()}\n"})
    assert (project.review()["verdict"], model.requests) == ("REVISE", [])


def test_ctx_files_do_not_hide_the_branch_and_the_advice_reviews_the_same_thing(project, quick_codex, model):
    project.git("switch", "-qc", "feature")
    project.commit({"refunds.py": FIXED, "docs/the plan.md": PLAN})
    project.write({".claude/ctx/shop_resume.md": "# Shop\n"})
    missing = finding("docs/the plan.md", "2. Add the endpoint.", gate="plan-steps")
    model.script(lambda request: reply(missing) if request.gates == ["plan-steps"] else reply())
    command = project.review("--plan", "docs/the plan.md")["command"]
    assert command == "crossreview review --branch --uncommitted --plan 'docs/the plan.md'"
    model.script(reply())
    project.write({"docs/endpoint.md": "A step that is only prose.\n"})
    assert project.run("sh", "-c", command).returncode == 0
    assert "docs/endpoint.md" in model.requests[-1].prompt
