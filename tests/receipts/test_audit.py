"""`audit` and `show COMMIT`, in a fresh clone that has none of the reviewed commits unless they were merged."""

import itertools
import json
import random

import pytest

from tests.support.samples import FIXED, FLAWED, eventually, injection, module
from tests.support.standin import Hold, reply
from tests.support.team import POLICY, copy_of, statuses

pytestmark = pytest.mark.usefixtures("inline_commands", "no_related_code")
SQUASH = ("merge -q --squash origin/work", "commit -qm Squash")
MERGE = ("merge -q --no-ff origin/work -m Merge",)
REBASE = ("cherry-pick main..origin/work",)


@pytest.fixture
def audit_in(cli, monkeypatch):
    """`audit` in the test's own process, for tests that need many."""

    def audit(clone, *arguments, code):
        monkeypatch.chdir(clone.root)
        return json.loads(cli("audit", *arguments, "--format", "json", code=code).out)

    return audit


def two_pushes(team):
    """Three commits, two of them to a file that main then edits too. Returns main's new tip."""
    team.edit_hot(team.author, 10)
    team.author.commit({"cart.py": module("cart")})
    assert team.push().returncode == 0
    team.edit_hot(team.author, 20)
    assert team.push().returncode == 0
    return team.edit_hot(team.forge, 12)


@pytest.fixture
def start(team, once):
    """Main's tip after `two_pushes`."""
    return once(lambda: two_pushes(team))


@pytest.fixture
def warned(team_with, once):
    """A team whose author has pushed a flaw on a warning. From here on the reviewer approves."""
    team = team_with("receipts: true\nmode: warn")

    def build():
        team.author.commit({"refunds.py": FLAWED})
        team.model.script(reply(injection()))
        team.push()

    once(build)
    team.model.script(reply())
    return team


def test_reviewed_work_is_known_after_a_merge_a_squash_or_a_rebase(team, start):
    original = team.author.git("rev-parse", "HEAD")
    team.on_the_forge()
    for commands, count in ((SQUASH, 1), (REBASE, 3), (MERGE, 4)):
        team.server.git("update-ref", "refs/heads/main", "main~0" if count == 1 else start)
        for command in (f"reset -q --hard {start}", *commands):
            team.forge.git(*command.replace("origin/work", original).split())
        audit = team.audit(f"{start}..HEAD")
        assert (statuses(audit), audit["exit_code"]) == (["approved"] * count, 0), audit
        assert (team.reader.run("git", "cat-file", "-e", original).returncode == 0) == (commands == MERGE)
        assert statuses(team.reader.json("audit", f"{start}^!")) == ["unreviewed"]
        assert statuses(team.reader.json("audit", "HEAD^!")) == ["approved"]
        if commands == REBASE:  # a range may begin in the middle of a push, and may not end there
            assert statuses(team.reader.json("audit", "HEAD~2..HEAD~1")) == ["approved"]
            assert statuses(team.reader.json("audit", "HEAD~3..HEAD~2")) == ["unreviewed"]
            assert statuses(team.reader.json("show", "HEAD~2")) == ["approved"]


def test_other_work_is_never_called_reviewed(team, audit_in):
    author, forge = team.author, team.forge
    first = author.commit({"cart.py": module("cart"), "guard.py": module("guard")})
    last = team.edit_hot(author, 10)
    team.push()
    start = forge.git("rev-parse", "HEAD")
    team.on_the_forge()
    forge.git("config", "core.editor", "true")

    def after(*steps, code=3):
        forge.git("reset", "-q", "--hard", start)
        for step in steps:
            step() if callable(step) else forge.run("git", *step.split())
        return statuses(audit_in(forge, f"{start}..HEAD", code=code))

    def add(name):
        return lambda: forge.stage({name: module(name[:-3])})

    def resolve():
        forge.stage({"hot.py": (author.root / "hot.py").read_text()})

    def conflict():
        team.edit_hot(forge, 10, "theirs")

    def elsewhere():
        forge.stage({"hot.py": module("hot", 60).replace("hot_30 = 30", "hot_10 = 'changed'")})

    merging, squashing = f"merge --no-ff --no-commit {last}", f"merge --squash {last}"
    reviewed = ["approved", "approved"]
    assert after(squashing, "commit -m Squash", code=0) == ["approved"]
    assert after(f"merge --ff-only {first}") == ["unreviewed"]
    assert after(f"cherry-pick {last}") == ["unreviewed"]
    assert after(f"cherry-pick {last} {first}") == ["unreviewed"] * 2
    assert after(f"cherry-pick {first}", add("more.py"), "commit -m More", f"cherry-pick {last}") == ["unreviewed"] * 3
    assert after(squashing, "rm -f guard.py", "commit -m Squash") == ["unreviewed"]
    assert after(squashing, add("more.py"), "commit -m Squash") == ["unreviewed"]
    assert after(squashing, elsewhere, "commit -m Squash") == ["unreviewed"]
    assert after(squashing, "update-index --chmod=+x cart.py", "commit -m Squash") == ["unreviewed"]
    assert after(conflict, squashing, resolve, "commit -m Squash") == ["unreviewed"] * 2
    assert after(merging, add("more.py"), "commit -m Merge") == [*reviewed, "unreviewed"]
    assert after(merging, "rm -f guard.py", "commit -m Merge") == [*reviewed, "unreviewed"]
    assert after(f"merge -s ours {last}") == [*reviewed, "unreviewed"]
    assert after(conflict, merging, resolve, "commit -m Merge")[-1] == "unreviewed"

    # A merge is no approval of what it brings in, even where the range leaves that out.
    unread = (f"reset --hard {last}", add("more.py"), "commit -m More", "tag more", f"reset --hard {start}")
    assert after(*unread, "merge --no-ff more -m Merge") == [*reviewed, "unreviewed", "unreviewed"]
    for revisions in ("HEAD^!", "more..HEAD"):
        audit = forge.json("audit", revisions)
        assert (statuses(audit), audit["exit_code"]) == (["skipped"], 0)


def test_a_squash_is_known_across_a_merged_in_trunk_a_teammate_and_a_rename(team):
    team.edit_hot(team.author, 10)
    team.push()
    team.edit_hot(team.forge, 30)
    team.forge.git("push", "-q")
    teammate = team.clone("-b", "work")
    teammate.crossreview("install")
    teammate.git("merge", "-q", "origin/main", "-m", "Update")
    team.edit_hot(teammate, 40)
    assert team.push(who=teammate).returncode == 0

    team.forge.git("mv", "hot.py", "warm.py")
    team.forge.git("commit", "-qm", "Rename")
    team.on_the_forge(*SQUASH)
    assert statuses(team.audit("HEAD^!")) == ["approved"]


@pytest.mark.parametrize("how", ["--no-verify", "skip"])
def test_a_squash_is_no_better_than_its_worst_push(team, how):
    teammate = copy_of(team, "teammate")
    team.author.commit({"cart.py": module("cart")})
    if how == "skip":
        team.push(env={"CROSSREVIEW_SKIP": "outage"})
    else:
        team.push("--no-verify", "origin", "work")
    teammate.git("pull", "-q", "origin", "work")
    teammate.commit({"tax.py": module("tax")})
    team.push(who=teammate)
    team.on_the_forge(*SQUASH)
    audit = team.audit("HEAD^!")
    assert (statuses(audit), audit["exit_code"]) == (["skipped" if how == "skip" else "unreviewed"], 3)


def test_an_authors_own_settings_pass_nothing_that_the_trunks_would_not(team_with):
    team = team_with("receipts: true\nexclude: [data/]")
    author = team.author

    def push_under(settings, files):
        tip = author.commit(files)
        author.write({POLICY: f"background: false\nreceipts: true\n{settings}\n"})
        pushed = team.push()
        assert pushed.returncode == 0
        (receipt,) = team.receipts(tip)
        assert ("will not pass" in pushed.stderr) == (receipt["outcome"] == "waived")
        return receipt["outcome"]

    assert push_under("exclude: [data/, '*.md', unused/]", {"data/a.py": "a = 1\n", "a.md": "Words.\n"}) == "exempt"
    assert push_under("exclude: [tax.py]", {"tax.py": module("tax")}) == "waived"
    assert push_under("withhold: [fee.py]", {"fee.py": module("fee"), "cart.py": module("cart")}) == "waived"
    assert push_under("gates: {logic: never}", {"sum.py": module("sum")}) == "waived"
    for reader in (author, team.clone("-b", "work")):
        audit = reader.json("audit")
        assert [commit["passes"] for commit in reversed(audit["commits"])] == [True, False, False, False]
        assert "the author's own gates" in audit["commits"][0]["reason"]

    author.git("checkout", POLICY)
    author.run("crossreview", "review", "--branch")  # with a worker, which has the receipt published
    eventually(lambda: len(team.receipts(author.git("rev-parse", "HEAD"))) == 2)
    assert team.clone("-b", "work").crossreview("audit").returncode == 0

    (author.home / ".config/crossreview").mkdir(parents=True)
    (author.home / ".config/crossreview/config.yaml").write_text("block_on: critical\n")
    team.model.script(reply(injection()))
    assert push_under("exclude: [data/]", {"refunds.py": FLAWED}) == "waived"


@pytest.mark.parametrize("own", ["guidance: Be kind.", "guidance: Check sums.\nrules: []"])
def test_a_review_without_the_teams_words_does_not_pass(project, team_with, own):
    project.commit({"AGENTS.md": "Round half to even.\n"})
    team = team_with("receipts: true\nguidance: Check sums.")
    tip = team.author.commit({"tax.py": module("tax")})
    team.author.write({POLICY: f"background: false\nreceipts: true\n{own}\n"})
    assert "will not pass" in team.push().stderr
    assert team.receipts(tip)[0]["outcome"] == "waived"


def test_an_author_cannot_choose_whose_policy_is_the_trunks(team):
    team.author.commit({POLICY: "background: false\nreceipts: true\nexclude: [tax.py]\nbase: origin/work\n"})
    team.push("--no-verify", "origin", "work")
    tip = team.author.commit({"tax.py": module("tax")})
    team.push()
    assert team.receipts(tip)[0]["outcome"] == "waived"


def test_keeping_one_side_of_a_conflict_is_an_edit_even_where_no_marker_fits(project):
    project.commit({"rates.bin": b"\0old"})
    project.git("checkout", "-qb", "side")
    project.commit({"rates.bin": b"\0theirs"})
    project.git("checkout", "-q", "main")
    project.commit({"rates.bin": b"\0ours"})
    project.git("merge", "-s", "ours", "side", "-m", "Merge")
    (merge,) = project.json("audit", "HEAD^!")["commits"]
    assert (merge["status"], merge["way"]) == ("unreviewed", "edited")


def test_a_policy_is_relaxed_on_the_trunk_first(team):
    author = team.author
    relaxed = "background: false\nreceipts: true\nexclude: [tax.py]\ngates: {performance: never}\n"
    policy = author.commit({POLICY: relaxed})
    team.push()
    tax = author.commit({"tax.py": module("tax")})
    team.push()
    assert [team.receipts(tip)[-1]["outcome"] for tip in (policy, tax)] == ["approved", "waived"]
    team.on_the_forge(f"merge -q {policy}", "push -q")
    author.git("fetch", "-q")
    team.push()
    assert team.receipts(tax)[-1]["outcome"] == "exempt"


def test_a_reworded_commit_keeps_its_finding_whoever_reviews_it_again(warned):
    team = warned
    teammate = team.clone("-b", "work")
    teammate.crossreview("install")
    teammate.git("commit", "--amend", "-qnm", "Reworded")
    team.push("-f", "origin", "work", who=teammate)
    assert statuses(teammate.json("audit")) == ["revise"]


@pytest.mark.parametrize(("edit", "status"), [({"cart.py": "a = 1\n"}, "revise"), ({"refunds.py": FIXED}, "approved")])
def test_squashing_a_branch_in_another_clone_closes_no_finding(warned, edit, status):
    team = warned
    teammate = team.clone("-b", "work")
    teammate.crossreview("install")
    teammate.commit(edit)
    team.push(who=teammate)
    teammate.git("reset", "--soft", "origin/main")
    teammate.git("commit", "-qnm", "Squashed")
    team.push("-f", "origin", "work", who=teammate)
    assert statuses(team.clone("-b", "work").json("audit")) == [status]


def test_each_status_in_each_format(team):
    author = team.author
    author.commit({"guide.md": "Words.\n"}, "Docs")
    team.push()
    assert author.crossreview("audit").returncode == 0
    flawed = author.commit({"refunds.py": FLAWED}, "Refund | <b>@all</b> \x1b[2J")
    team.model.script(reply(injection()))
    team.push(env={"CROSSREVIEW_MODE": "warn"})
    author.commit({"tax.py": module("tax")})
    team.push(env={"CROSSREVIEW_SKIP": "the model is down"})
    author.commit({"fee.py": module("fee")})
    team.push("--no-verify", "origin", "work")

    reader = team.clone("-b", "work")
    audit = reader.json("audit")
    assert statuses(audit) == ["skipped", "revise", "skipped", "unreviewed"]
    assert [commit["passes"] for commit in audit["commits"]] == [False, False, False, True]
    assert {commit["way"] for commit in audit["commits"]} == {"pushed", "unknown"}
    text, markdown = reader.crossreview("audit"), reader.crossreview("audit", "--format", "markdown")
    assert (text.returncode, markdown.returncode) == (1, 1)
    assert "skipped by the user: the model is down" in text.stdout
    assert "\x1b" not in text.stdout + markdown.stdout
    assert r"Refund \| `<b>@all</b>`" in markdown.stdout

    shown = reader.crossreview("show", flawed[:10]).stdout
    for part in ("Status: revise", "codex", "injection: findings", "open, blocking (high, injection) refunds.py:2"):
        assert part in shown
    assert "**Gates**" in reader.crossreview("show", flawed, "--format", "markdown").stdout
    assert reader.json("show", flawed)["commits"][0]["receipts"][0]["verdict"] == "REVISE"


def test_without_receipts_the_ledger_answers(team_with):
    team = team_with("")
    author = team.author
    start = two_pushes(team)
    assert statuses(author.json("audit")) == ["approved"] * 3
    assert "from the local ledger" in author.crossreview("show", "HEAD~2").stdout

    team.on_the_forge(*SQUASH, "push -q")
    author.git("fetch", "-q")
    assert statuses(author.json("audit", f"{start}..origin/main")) == ["approved"]

    author.commit({"fee.py": module("fee"), "tax.py": module("tax")})
    for narrowed in (["--gate", "logic"], ["--", "fee.py"], ["--trial"]):
        assert author.crossreview("review", "HEAD", *narrowed).returncode == 0
    assert statuses(author.json("audit", "HEAD^!")) == ["unreviewed"]
    author.review("HEAD", env={"CROSSREVIEW_EXCLUDE": "*.py"})
    assert author.crossreview("audit", "HEAD^!").returncode == 3
    author.review("HEAD")
    assert statuses(author.json("audit", "HEAD^!")) == ["approved"]


def test_faulty_notes_are_ignored_and_hostile_text_stays_text(team, audit_in):
    tip = team.author.commit({"cart.py": module("cart")})
    team.push()
    (good,) = team.receipts(tip)
    reader = team.clone("-b", "work")

    def audit_with(note, code=3):
        team.write_note(tip, note if isinstance(note, bytes) else json.dumps(note).encode())
        return audit_in(reader, code=code)

    tree_for_a_blob = good["whole"] | {"blobs": [[good["base"], good["head"]]], "head": good["base"]}
    faulty = [
        random.Random(1).randbytes(5000),
        b"[" * 100_000,
        b'{"version": 1, "x": ' + b"[" * 100_000,
        json.dumps(good).encode() + b" " * 3_000_000,
        good | {"base": "--output=x"},
        good | {"time": 1e300},
        good | {"skip": "x" * 5000},
        good | {"verdict": "REVISE"},
        good | {"version": 0},
        good | {"time": good["time"] + 10**6},
        good | {"whole": good["whole"] | {"weight": None}},
        good | {"findings": [{"id": "a; ls", "state": "open", "gate": "logic", "severity": "low"}]},
    ]
    for note in faulty:
        audit = audit_with(note)
        assert statuses(audit) == ["unreviewed"]
        assert "no valid receipt" in audit["notices"][0]
    assert "Upgrade" in audit_with(good | {"version": 2})["notices"][0]
    assert statuses(audit_with(good | {"commits": [], "whole": tree_for_a_blob})) == ["unreviewed"]
    assert statuses(audit_with(b"\xff\n" + json.dumps(good | {"later": "field"}).encode(), code=0)) == ["approved"]

    words = "\x1b[2J\n::error::x | [a](http://example.invalid) <img src=x>"
    audit_with(good | {"outcome": "waived", "skip": words, "read": [words], "reviewer": {"name": words}})
    for command in (["audit"], ["show", tip]):
        text = reader.crossreview(*command).stdout
        markdown = reader.crossreview(*command, "--format", "markdown").stdout
        assert "::error::" in text
        assert "\x1b" not in text + markdown
        assert "\n::error" not in text + markdown
        assert " <img" not in markdown


def test_a_partial_clone_knows_a_squash_and_a_merge(team, start):
    team.server.git("config", "uploadpack.allowFilter", "true")
    team.on_the_forge("checkout -q -b merged", *MERGE, "checkout -q main", *SQUASH, "push -q origin main merged")
    for branch, left_out in itertools.product(("main", "merged"), ("blob:none", "tree:0")):
        audit = team.clone("-b", branch, f"--filter={left_out}").json("audit", f"{start}..HEAD")
        assert set(statuses(audit)) == {"approved"}, (branch, left_out)


def test_ci_waits_for_a_receipt_that_is_on_its_way(team_with):
    team = team_with("receipts: true\nwait_on: [main]")
    team.author.commit({"cart.py": module("cart")})
    team.model.script(held := Hold(reply()))
    team.push()
    ci = team.clone("-b", "work")
    assert ci.crossreview("audit", "--wait", "1").returncode == 3
    with ci.start("crossreview", "audit", "--wait", "60") as job:
        assert "Waiting" in job.stderr.readline()
        held.release.set()
        assert "1 approved" in job.communicate()[0]
    assert job.returncode == 0


def test_an_unreachable_remote_is_a_notice(team):
    team.author.commit({"cart.py": module("cart")})
    team.push()
    reader = team.clone("-b", "work", "--filter=blob:none")
    assert statuses(reader.json("audit")) == ["approved"]
    reader.git("remote", "set-url", "origin", team.remote / "gone")
    audit = reader.json("audit")
    assert statuses(audit) == ["approved"]
    assert "could not be fetched from origin" in audit["notices"][0]
    assert reader.crossreview("audit", "nothing..HEAD").returncode == 2
    assert statuses(reader.json("audit", "--base", "HEAD~2")) == ["unreviewed", "approved"]

    # The history that a shallow clone lacks must not pass for reviewed.
    result = team.clone("-b", "work", "--depth=1").crossreview("audit", "HEAD")
    assert (result.returncode, "--unshallow" in result.stderr) == (2, True)


def test_a_dismissal_counts_here_at_once_and_elsewhere_after_a_review(team_with):
    warned = team_with("receipts: true\nmode: warn")  # a copied outbox would be addressed to another remote
    author = warned.author
    blocker = warned.push_a_flaw()
    author.crossreview("dismiss", blocker, "--reason", "Ids are integers")
    (commit,) = author.json("audit")["commits"]
    assert (commit["status"], commit["source"]) == ("approved", "ledger") and "1 finding dismissed" in commit["reason"]
    assert statuses(warned.clone("-b", "work").json("audit")) == ["revise"]
    author.crossreview("dismiss", "--undo", blocker)
    assert statuses(author.json("audit")) == ["revise"]

    author.crossreview("dismiss", blocker, "--reason", "Ids are integers")
    assert author.json("review", "--branch")["replayed"]
    warned.settle()
    assert statuses(warned.clone("-b", "work").json("audit")) == ["approved"]
