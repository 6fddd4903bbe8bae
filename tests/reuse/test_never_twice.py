"""What was reviewed is not sent again."""

import pytest

from tests.support.samples import FLAWED, injection, module, statuses
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("no_related_code")


@pytest.fixture
def feature(project):
    project.commit({"shared.py": module("shared")})
    project.add_remote()
    project.git("switch", "-qc", "feature")
    return project


def edited(line, text):
    return module("shared").replace(f"shared_{line} = {line}\n", f"{text}\n")


def advance_main(project, files):
    project.git("switch", "-q", "main")
    project.commit(files)
    project.git("push", "-q")
    project.git("switch", "-q", "feature")


def assert_replayed(report, verdict="APPROVED"):
    assert (report["verdict"], report["replayed"], report["usage"]["calls"]) == (verdict, True, 0)


def test_reruns_amends_squashes_and_other_worktrees_through_the_real_commands(feature, quick_codex, model, tmp_path):
    feature.write({"a.py": module("a"), "b.py": module("b")})
    assert feature.review("--worktree")["verdict"] == "APPROVED"
    feature.git("add", "-A")
    assert_replayed(feature.review("--staged"))
    feature.git("commit", "-qm", "Add")
    feature.stage({"c.py": module("c")})
    feature.review("--staged")
    feature.git("commit", "-qm", "More")
    feature.git("commit", "-q", "--amend", "-m", "Reworded")
    assert_replayed(feature.review("--push"))
    feature.git("reset", "-q", "--soft", "main")
    feature.git("commit", "-qm", "Squashed")
    feature.git("worktree", "add", "-q", "-b", "copy", tmp_path / "other")
    assert_replayed(feature.at(tmp_path / "other").review("--branch"))
    assert len(model.requests) == 2


def test_a_rejection_is_replayed(feature, inline, model):
    feature.stage({"refunds.py": FLAWED})
    model.script(reply(injection()))
    first, second = inline.review(), inline.review()
    assert_replayed(second, "REVISE")
    assert (second["findings"], second["round"]) == (first["findings"], 1)


def test_commits_reviewed_one_by_one_cover_their_push_with_prose_between(feature, inline, model):
    for files in ({"a.py": module("a")}, {"README.md": "# Changed\n"}, {"a.py": module("a", 31)}):
        feature.stage(files)
        inline.review()
        feature.git("commit", "-qm", "Step")
    report = inline.review("push")
    assert_replayed(report)
    assert statuses(report) == {"README.md": "skipped", "a.py": "reused"}
    assert statuses(report, "gates")["logic"] == "clean"


@pytest.mark.parametrize("reviewed", ["whole", "one by one", "two pushes"])
def test_a_clean_rebase_where_upstream_edited_the_same_file(feature, inline, model, reviewed):
    for files in ({"shared.py": edited(25, "ours = 1")}, {"a.py": module("a")}):
        feature.stage(files)
        if reviewed == "one by one":
            inline.review()
        feature.git("commit", "-qm", "Step")
        if reviewed == "two pushes":
            inline.review("push")
            feature.git("push", "-q", "origin", "feature")
    if reviewed == "whole":
        inline.review("push")
    for upstream in (edited(2, "theirs = 1"), edited(2, "theirs = 2")):
        advance_main(feature, {"shared.py": upstream})
        feature.git("rebase", "-q", "main")
        assert_replayed(inline.review("push"))


def test_a_rebase_over_an_upstream_rename_keeps_the_finding(feature, inline, model):
    feature.commit({"shared.py": module("shared") + FLAWED})
    model.script(reply(injection("shared.py")))
    inline.review("branch")
    advance_main(feature, {"shared.py": None, "moved.py": "import os\n" + module("shared")})
    feature.git("rebase", "-q", "main")
    report = inline.review("branch")
    assert_replayed(report, "REVISE")
    assert [(found["path"], found["line"]) for found in report["findings"]] == [("moved.py", 33)]


def test_after_a_conflict_only_the_conflicting_file_is_sent(feature, inline, model):
    feature.commit({"shared.py": edited(2, "ours = 1"), "a.py": module("a")})
    inline.review("branch")
    advance_main(feature, {"shared.py": edited(2, "theirs = 1")})
    feature.git("rebase", "-q", "-X", "theirs", "main")
    assert statuses(inline.review("branch")) == {"a.py": "reused", "shared.py": "reviewed"}
    assert "+ours = 1" in model.requests[-1].prompt and "+a_0" not in model.requests[-1].prompt


def test_merging_main_in_costs_nothing(feature, inline, model):
    feature.commit({"shared.py": edited(25, "ours = 1")})
    inline.review("push")
    advance_main(feature, {"shared.py": edited(2, "theirs = 1"), "upstream.py": module("up")})
    feature.git("merge", "-q", "--no-edit", "main")
    assert_replayed(inline.review("push"))


def test_only_the_remainder_is_sent_with_the_names_of_the_rest(feature, inline, model):
    feature.commit({"a.py": module("a"), "b.py": module("b")})
    inline.review("branch")
    feature.commit({"b.py": module("b") + "late = 1\n"})
    assert statuses(inline.review("branch")) == {"a.py": "reused", "b.py": "reviewed"}
    prompt = model.requests[-1].prompt
    assert "+late = 1" in prompt and "A a.py" in prompt and "+a_0" not in prompt and "+b_0" not in prompt


def test_prose_that_was_left_uncommitted_does_not_cost_a_second_review(feature, inline, model):
    feature.write({"a.py": module("a"), "PLAN.md": "Plan\n", "notes.md": "Notes\n"})
    inline.review("worktree")
    feature.commit({"a.py": module("a")})
    assert_replayed(inline.review("push"))


def test_a_narrower_review_in_between_does_not_undo_the_full_one(feature, inline, model):
    feature.commit({"a.py": module("a")})
    inline.review("branch")
    inline.review("branch", gates=("auth",))
    assert model.requests[-1].gates == ["auth"]
    assert_replayed(inline.review("branch"))


def test_a_focused_review_is_a_new_look_that_covers_the_plain_one(feature, inline, model):
    feature.commit({"a.py": module("a")})
    inline.review("branch", focus="locking")
    assert_replayed(inline.review("branch"))
    inline.review("branch", focus="rounding")
    assert len(model.requests) == 2 and "rounding" in model.requests[1].prompt
