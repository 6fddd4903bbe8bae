"""What a push publishes, where, and what it never costs the push."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from crossreview_hooks.jobs.outbox import Outbox
from tests.install.configs import config, local
from tests.support.samples import FLAW, FLAWED, eventually, fake_token, injection, module
from tests.support.standin import Hold, finding, reply
from tests.support.team import NOTES, POLICY, copy_of

pytestmark = pytest.mark.usefixtures("no_related_code")


def server_hook(team, script):
    hook = team.remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook


def test_nothing_is_published_or_imported_by_default(team_with):
    team = team_with("")
    team.author.commit({"cart.py": module("cart")})
    result = team.push(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0
    assert "crossreview_hooks.review.coverage" in result.stderr
    assert "receipts" not in result.stderr.replace(str(team.author.home.parent), "").replace("/receipts/", "")
    assert team.notes() == {}
    assert not (team.author.root / ".git/crossreview/outbox").exists()


@pytest.mark.related_code
def test_a_receipt_says_what_the_review_rested_on_and_nothing_private(team_with):
    team = team_with("receipts: true\nwithhold: [clients/]")
    author, token = team.author, fake_token()
    files = {"refunds.py": FLAWED, "clients/acme corp.py": module("acme"), "guide.md": "Words.\n"}
    tip = author.commit(files)
    made_up = finding("clients/zenith.py", "x", gate=f"see {FLAW}", severity="low")
    team.model.script(reply(injection(title=f"Unsafe: {FLAW}"), made_up))
    assert team.push().returncode == 1
    assert team.notes() == {}

    blocker = author.json("show")["findings"][0]["id"]
    author.crossreview("dismiss", blocker, "--reason", "Between you and me")
    assert team.push().returncode == 0
    (receipt,) = team.receipts(tip)
    assert (receipt["version"], receipt["verdict"], receipt["reviewer"]["name"]) == (1, "APPROVED", "codex")
    assert [receipt["base"], receipt["head"]] == author.git("rev-parse", "main^{tree}", "HEAD^{tree}").split()
    assert {(file["path"], file["reason"]) for file in receipt["unread"]} == {
        ("", "withheld by the settings"),
        ("guide.md", "prose"),
    }
    assert {gate["status"] for gate in receipt["gates"]} >= {"skipped"}
    assert all(gate["reason"] for gate in receipt["gates"])
    assert (blocker, "dismissed") in [(found["id"], found["state"]) for found in receipt["findings"]]

    skipped = author.commit({"clients/other.py": module("other")})
    team.push(env={"CROSSREVIEW_SKIP": f"hotfix for other.py and clients/zenith.py, with {token}"})
    assert team.receipts(skipped)[0]["skip"].startswith("hotfix for")
    everything = team.server.git("log", "-p", NOTES)
    for private in ("DELETE", "delete", "Unsafe", "Between", "acme", "zenith", "other.py", "clients", token[4:]):
        assert private not in everything


@pytest.mark.related_code
def test_a_withheld_name_is_hidden_however_a_skip_spells_it(team_with):
    team = team_with("receipts: true\nwithhold: [acme.py, /clients/]")
    tip = team.author.commit({"acme.py": module("acme"), "clients/zen (old).py": module("zen")})
    spellings = (
        "see:acme.py, acme.py's bug, *ACME.PY* a/acme.py#L3 “acme.py” Zen (old).py /src/clients/x.py clients\\y.py"
    )
    assert team.push(env={"CROSSREVIEW_SKIP": f"caf\udce9 cart.py {spellings}"}).returncode == 0
    assert team.receipts(tip)[0]["skip"].startswith("caf? cart.py see:[a withheld file], ")
    for private in ("acme", "zen", "clients"):
        assert private not in team.notes()[tip].lower()


@pytest.mark.related_code
def test_no_file_in_a_submodule_is_named(team):
    author = team.author
    library = author.at(author.root.parent / "library")
    author.git("init", "-q", library.root)
    library.commit({".crossreview.yaml": "withhold: [acme.py]\n"})
    author.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    author.git("commit", "-qnm", "Add the library")
    team.push()
    for lines, variables in ((1, {}), (2, {"CROSSREVIEW_SKIP": "outage"})):
        author.at(author.root / "lib").commit({"acme.py": module("a", lines), "zenith.py": FLAWED * lines})
        author.git("commit", "-aqnm", "Bump")
        assert team.push(env=variables).returncode == 0
    assert team.receipts(author.git("rev-parse", "HEAD~"))[0]["read"] == ["lib"]
    assert len(team.notes()) == 3
    for private in ("acme", "zenith"):
        assert private not in str(team.notes())


def test_a_worktree_may_be_removed_right_after_its_push(team):
    linked = team.author.at(team.author.root.parent / "linked")
    team.author.git("worktree", "add", "-qb", "linked", linked.root)
    tip = linked.commit({"notes.md": "Words.\n"})
    assert linked.run("sh", "-c", f"git push origin linked && git worktree remove '{linked.root}'").returncode == 0
    eventually(lambda: tip in team.notes(), 30)


def test_ten_pushes_at_once_lose_no_receipt(team):
    authors = [copy_of(team, f"author{number}") for number in range(10)]
    tips = [author.commit({f"notes{number}.md": "Words.\n"}) for number, author in enumerate(authors)]
    # Each push waits in the remote for the others, so that all ten publishers start together.
    arrivals = team.remote / "arrivals"
    arrivals.mkdir()
    wait = f'touch {arrivals}/$$; until [ "$(ls {arrivals} | wc -l)" -ge 10 ]; do sleep 0.1; done'
    server_hook(team, f"if grep -q refs/heads/; then {wait}; fi")
    pushes = [author.start("git", "push", "origin", f"HEAD:work{number}") for number, author in enumerate(authors)]
    for push in pushes:
        output = push.communicate(timeout=180)
        assert push.returncode == 0, output
    eventually(lambda: set(team.notes()) == set(tips), 180)
    for author in authors:
        team.settle(author)


def test_two_receipts_for_one_commit_are_both_kept(team):
    tip = team.author.commit({"cart.py": module("cart")})
    team.write_note(team.author.git("rev-parse", "main"), b"Somebody's own note\n")
    team.push(env={"CROSSREVIEW_SKIP": "in a hurry"})
    assert [receipt["outcome"] for receipt in team.receipts(tip)] == ["waived"]

    assert team.author.review("--branch")["verdict"] == "APPROVED"
    eventually(lambda: [receipt["outcome"] for receipt in team.receipts(tip)] == ["waived", "approved"])
    assert "Somebody's own note" in team.notes().values()


def test_a_refusal_costs_the_push_nothing_and_is_made_up_later(team):
    release = team.remote / "release"
    hook = server_hook(team, f"grep -q refs/notes/ || exit 0; until [ -e {release} ]; do sleep 0.1; done; exit 1")
    first = team.author.commit({"cart.py": module("cart")})
    assert team.author.run("git", "push", "origin", "work").returncode == 0  # while the notes still hang
    release.touch()
    team.settle()
    assert team.notes() == {}

    hook.unlink()
    result = team.push()  # with nothing new to send
    assert result.returncode == 0
    assert "could not be published" in result.stderr
    assert set(team.notes()) == {first}
    assert "could not be published" not in team.push().stderr


def test_a_push_that_did_not_happen_is_not_claimed(team):
    tip = team.author.commit({"cart.py": module("cart")})
    assert team.push("--dry-run", "origin", "work").returncode == 0
    hook = server_hook(team, "! grep -q refs/heads/")
    assert team.push().returncode != 0
    assert team.notes() == {}
    hook.unlink()
    assert team.push().returncode == 0
    assert len(team.receipts(tip)) == 1


def test_receipts_go_only_where_their_push_went_and_run_no_hook(team):
    author = team.author
    public = author.at(author.add_remote("public"))
    calls = author.home / "calls"
    for name in ("reference-transaction", "pre-push"):
        hook = author.root / ".git/hooks" / name
        original = hook.read_text().partition("\n")[2] if hook.exists() else ""
        hook.write_text(f"#!/bin/sh\necho {name} >> {calls}\n{original or f'cat >> {calls}'}\n")
        hook.chmod(0o755)
    author.git("config", "push.followTags", "true")
    private = author.commit({"cart.py": module("cart")})
    team.push()
    author.git("checkout", "-q", "-b", "other", "main")
    author.git("tag", "-am", "Not for them", "v1", private)
    published = author.commit({"tax.py": module("tax")})
    team.push(str(public.root), "other")

    assert set(team.notes()) == {private}
    assert (team.remote / NOTES).stat().st_mode == (team.remote / "refs/heads/work").stat().st_mode
    assert public.git("notes", f"--ref={NOTES}", "list").split()[1:] == [published]
    assert public.git("tag") == ""
    assert calls.read_text().count("pre-push") == 2
    assert "refs/notes" not in calls.read_text()
    assert author.git("for-each-ref", "refs/notes") == ""


def end_the_wait_for_git(outbox):
    """A hook that no `git push` started has its push given some seconds to arrive."""
    for path, parcel in outbox.parcels():
        outbox.save(path, replace(parcel, time=parcel.time - 60))
    outbox.serve()


def test_a_remote_that_wants_a_password_gets_no_prompt(team, repo):
    class WantsAPassword(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *_):
            pass

    author = team.author
    asked, askpass = author.home / "asked", author.home / "askpass"
    askpass.write_text(f"#!/bin/sh\ntouch {asked}\n")
    askpass.chmod(0o755)
    author.git("config", "core.askPass", askpass)
    base, tip = author.git("rev-parse", "HEAD"), author.commit({"cart.py": module("cart")})
    with HTTPServer(("127.0.0.1", 0), WantsAPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/shop.git"
        author.git("remote", "set-url", "origin", url)
        author.git("update-ref", "refs/remotes/origin/work", tip)  # as git would after the push
        refs = f"refs/heads/work {tip} refs/heads/main {base}\n"
        result = author.crossreview("hook", "pre-push", "origin", url, input=refs, env={"GIT_ASKPASS": str(askpass)})
        end_the_wait_for_git(Outbox(repo))
        team.settle()
        server.shutdown()
    assert result.returncode == 0
    assert "password" in (author.root / ".git/crossreview/outbox/error").read_text()
    assert not asked.exists()


def test_the_setting_is_checked(project, cli):
    project.write({POLICY: "receipts: always\n"})
    assert "`always` is not one of true, false, trust" in cli("gates", code=2).err
    for value in ("on", "Trust", "no", "'true'"):
        project.write({POLICY: f"receipts: {value}\n"})
        cli("gates", code=0)


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
def test_under_a_framework(team, runner):
    author, hook = team.author, local("pre-push")
    author.crossreview("uninstall")
    first = author.commit(config(hook) | {"cart.py": module("cart")})
    assert author.run(runner, "install", "--hook-type=pre-push").returncode == 0
    assert team.push("origin", "work").returncode == 0  # as the id
    second = author.commit({"tax.py": module("tax")})
    assert team.push("origin", "work").returncode == 0  # as the script that the id has left
    third = author.commit({"fee.py": module("fee")})
    assert team.push("origin", "work", env={"SKIP": hook["id"]}).returncode == 0
    outcomes = [[receipt["outcome"] for receipt in team.receipts(tip)] for tip in (first, second, third)]
    assert outcomes == [["approved"], ["approved"], ["waived"]]


def test_a_push_that_did_not_wait_gets_its_receipt_when_the_review_ends(team_with):
    team = team_with("receipts: true\nwait_on: [main]")
    tip = team.author.commit({"cart.py": module("cart")})
    team.model.script(held := Hold(reply()))
    assert team.push().returncode == 0
    assert [receipt["outcome"] for receipt in team.receipts(tip)] == ["unreviewed"]
    held.release.set()
    eventually(lambda: team.receipts(tip)[-1]["outcome"] == "approved")
    assert team.clone("-b", "work").crossreview("audit").returncode == 0


def test_a_mirror_push_loses_no_receipt(team):
    author, commit = team.author, team.author.git("rev-parse", "HEAD")
    team.write_note(commit, b"theirs\n")
    assert team.push("--mirror", "origin").returncode == 0  # git deletes the notes
    assert team.notes() == {commit: "theirs"}

    author.git("notes", f"--ref={NOTES}", "add", "-m", "ours", commit)
    assert team.push("origin", "+refs/notes/c*:refs/notes/c*").returncode == 0  # git overwrites them
    assert team.notes()[commit].split() == ["ours", "theirs"]
    assert not author.git("for-each-ref", "refs/notes/saved")

    assert team.push("origin", f":{NOTES}").returncode == 0
    assert not team.notes()


def test_a_mirror_push_is_stopped_if_the_receipts_cannot_be_saved(team):
    commit = team.author.git("rev-parse", "HEAD")
    team.write_note(commit, b"theirs\n")
    team.author.git("update-ref", "refs/notes/remotes", commit)  # in the way of our copy
    team.author.git("config", "remote.origin.mirror", "true")
    pushed = team.push("origin")
    assert pushed.returncode == 1 and "may delete the remote's receipts" in pushed.stderr
    assert team.notes() == {commit: "theirs"}
