"""What `doctor` checks. Nothing here makes a model request."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.agents.optin import Agent, read_opt_in
from crossreview_hooks.change.hooks import git_version, hooks_directory, own_directory, uses_lfs
from crossreview_hooks.change.refs import SHALLOW_REMEDY, commit_named, current_branch
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import TRUNK_NAMES, Base, find_trunk, read_remotes
from crossreview_hooks.config.load import load_settings, user_file
from crossreview_hooks.config.model import POLICY_FILE, Settings
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import read_for_edit
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.install import agent_settings
from crossreview_hooks.install.agents import settings_path
from crossreview_hooks.install.framework_config import IDS, find_entries
from crossreview_hooks.install.git_hooks import HOOKS, hook_state
from crossreview_hooks.install.legacy import is_frameworks
from crossreview_hooks.install.lfs import may_upload
from crossreview_hooks.install.script import content, read_script
from crossreview_hooks.jobs.background import Queue
from crossreview_hooks.ledger.schema import FORMAT_VERSION
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.patterns import matches_branch
from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.reviewers.base import ReviewerError
from crossreview_hooks.reviewers.environment import Host, codex_home
from crossreview_hooks.reviewers.registry import choose_reviewer, for_fallback, open_reviewer
from crossreview_hooks.reviewers.vendors import agents_at_work
from crossreview_hooks.text import digest

CheckStatus = Literal["ok", "note", "FAIL"]
_OLDEST_GIT = (2, 34)
_PRINT_LEDGER_FORMAT = "from crossreview_hooks.ledger.schema import MIGRATIONS; print(len(MIGRATIONS))"


class Check(Struct, frozen=True):
    name: str
    status: CheckStatus
    detail: str
    steps: list[str] = []  # what to do about it. An indented step is to be copied


def guarded(name: str, check: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """One broken part must not hide the state of the others. Our errors carry their own remedy."""
    try:
        yield from check()
    except (CrossreviewError, OSError) as error:
        yield Check(name, "FAIL", str(error))


def check_git() -> Iterator[Check]:
    version = git_version()
    named = ".".join(map(str, version))
    if version >= _OLDEST_GIT:
        yield Check("git", "ok", named)
    else:
        yield Check("git", "FAIL", named, ["Install 2.34 or later."])


def check_settings(repo: Repo | None) -> Iterator[Check]:
    settings = load_settings(repo)
    load_gates(settings)
    candidates = [user_file()]
    if repo:
        candidates.append(repo.root / POLICY_FILE)
    files = [str(path) for path in candidates if path.exists()]
    summary = f"mode {settings.mode}, block_on {settings.block_on}, on_error {settings.on_error}"
    yield Check("settings", "ok", f"{summary} ({', '.join(files) or 'no file'})")


def check_trunk(repo: Repo, settings: Settings) -> Iterator[Check]:
    remotes = read_remotes(repo)
    branch = current_branch(repo)
    trunk = find_trunk(repo, remotes, settings.base, remotes.push_remote(branch))
    if trunk and commit_named(repo, trunk.revision):
        yield Check("trunk", "ok", trunk.revision)
        yield from _check_wait_on(trunk, settings)
        return

    likely_names = [*TRUNK_NAMES, remotes.config.get("init.defaultbranch")]
    if settings.base:
        likely_names = [settings.base]
    if branch and branch in likely_names:  # its first commit will make it the trunk
        yield Check("trunk", "ok", f"{branch}, which has no commits yet")
        return

    if settings.base:
        detail = f"the `base` setting is `{settings.base}`, which is not a branch or a commit here"
        steps = [f"Fetch it, or correct `base` in {POLICY_FILE}."]
    else:
        detail = "not found: there is no remote HEAD, main or master"
        steps = [f"Set `base` in {POLICY_FILE} to the branch that work ends up on, such as:", "  base: develop"]
    if repo.shallow:
        steps.append(f"This clone is shallow. {SHALLOW_REMEDY}")
    yield Check("trunk", "FAIL", detail, steps)


def _check_wait_on(trunk: Base, settings: Settings) -> Iterator[Check]:
    if settings.wait_on is None or not trunk.branch:
        return
    if not matches_branch(settings.wait_on, trunk.remote or "", trunk.branch):
        detail = f"it does not list {trunk.branch}, so a push to the trunk goes ahead of its review"
        yield Check("wait_on", "note", detail, [f"Add {trunk.branch} to `wait_on`, unless you mean that."])


def check_reviewers(repo: Repo | None, settings: Settings) -> Iterator[Check]:
    host = Host(project=repo.root if repo else None)
    chosen = choose_reviewer(settings, agents_at_work(), host).spec
    if chosen == "none":
        yield Check("reviewer", "note", "`reviewer` is none, so only the secret scan runs")
        return
    for spec in dict.fromkeys([chosen, *settings.reviewer, *settings.council, *settings.fallback]):
        name = "fallback" if spec in settings.fallback and spec != chosen else "reviewer"
        try:
            its_settings = for_fallback(spec, settings) if name == "fallback" else settings
            ready = open_reviewer(spec, replace(its_settings, fallback=()), host).prepare()
        except ReviewerError as error:
            # The others of a list are stand-ins, which need not all be set up.
            status: CheckStatus = "FAIL" if spec == chosen else "note"
            yield Check(name, status, f"{spec}: {error.message}", [error.remedy])
            continue
        reach = "confined to the masked view" if ready.reads_files else "no tools, sees only the diff"
        status = "note" if ready.info.notes else "ok"
        yield Check(name, status, f"{ready.info.label}, {reach}", list(ready.info.notes))


def check_last_review(repo: Repo) -> Iterator[Check]:
    """Some faults show only in a review, such as tools that the client dropped or that always failed."""
    for run in with_ledger(repo.state_dir, lambda ledger: list(ledger.runs(called=True, limit=1))):
        if run.report.reviewer.notes:
            first, *others = run.report.reviewer.notes
            yield Check(
                "last review", "note", first, [*others, "Try the reviewer with:", "  crossreview doctor --live"]
            )


def check_scanner() -> Iterator[Check]:
    warm_up()
    sample = "ghp_" + digest("a made-up token")[:36]
    if sample in mask_text(f'token = "{sample}"'):
        yield Check("secret scan", "FAIL", "it missed a made-up token", ["Reinstall crossreview-hooks."])
    else:
        yield Check("secret scan", "ok", "it finds a made-up token")


def check_ledger(repo: Repo) -> Iterator[Check]:
    _, notice = with_ledger(repo.state_dir, lambda ledger: (list(ledger.runs(limit=1)), ledger.notice_to_tell()))
    if notice:
        yield Check("ledger", "note", notice)
    else:
        yield Check("ledger", "ok", str(repo.state_dir))


def check_background(repo: Repo, settings: Settings) -> Iterator[Check]:
    if not settings.background:
        yield Check("background", "ok", "turned off by `background: false`")
        return
    queue = Queue(repo)
    branch = current_branch(repo)
    problem = with_ledger(repo.state_dir, lambda ledger: ledger.background_failure(branch))
    failure = queue.error()
    if problem and not failure:
        failure = problem.with_remedy
    if failure:
        steps = ["Try it again with:", "  crossreview review --push"]
        yield Check("background", "note", f"the last review failed: {failure}", steps)
    elif queue.marker.exists() and not queue.is_served:
        yield Check("background", "note", "a review is queued, and not started", ["  crossreview status --wait"])
    elif queue.is_busy:
        yield Check("background", "ok", "a review is queued or running")
    else:
        yield Check("background", "ok", "idle")


def check_git_hooks(repo: Repo) -> Iterator[Check]:
    found = {}
    for hook in HOOKS:
        check = _git_hook(repo, hook)
        if check:
            found[hook] = check
            yield check

    gates = [check for hook, check in found.items() if hook != "post-commit" and check.status != "note"]
    if not gates:
        yield Check("hooks", "FAIL", "no hook reviews a commit or a push", ["  crossreview install"])
    elif "pre-push" not in found:
        detail = "not installed, so rebased, picked and --no-verify commits are pushed unreviewed"
        yield Check("pre-push", "note", detail, ["  crossreview install --hook pre-push"])
    elif "post-commit" not in found:
        detail = "not installed, so each push waits for its review"
        yield Check("post-commit", "note", detail, ["  crossreview install --hook post-commit"])


def check_agent(repo: Repo, agent: Agent) -> Iterator[Check]:
    opt_in = read_opt_in(repo, agent)
    if not opt_in:
        return
    name = f"{agent} hooks"
    again = [f"  crossreview install --agent {agent}"]
    path = settings_path(repo, agent)
    if agent == "claude" and not path.exists():  # it then reads the main worktree's
        path = repo.main_worktree / agent_settings.FILES[agent]
    document = agent_settings.parse(read_for_edit(path), path)
    if not agent_settings.has_entries(document, agent_settings.entries(agent, opt_in.on_stop)):
        yield Check(name, "FAIL", f"{path} lacks them", again)
    elif agent == "codex" and not (repo.root / ".codex").is_dir():
        yield Check(name, "FAIL", "Codex does not look for them in this worktree", again)
    elif fault := _fault_in_program(own_directory(repo) / "agent"):
        yield Check(name, "FAIL", fault, again)
    elif document.get("disableAllHooks"):
        yield Check(name, "FAIL", f"{path} sets `disableAllHooks`", ["Remove that setting."])
    elif agent == "codex" and not _codex_has_approved(path):
        remedy = "Start `codex` here, trust the project, and open /hooks."
        yield Check(name, "FAIL", "Codex has not approved them", [remedy])
    elif opt_in.on_stop:
        yield Check(name, "ok", "plans, and changes at each stop")
    else:
        yield Check(name, "ok", "plans")


def _git_hook(repo: Repo, hook: str) -> Check | None:
    found = hook_state(repo, hook)
    again = [f"  crossreview install --hook {hook}"]
    if found.script and found.active:
        fault = _fault_in_program(found.script)
        if fault:
            return Check(hook, "FAIL", fault, again)
        if hook == "pre-push" and _predates_lfs(found.script) and uses_lfs(repo):
            return Check(hook, "FAIL", "an earlier release wrote it, and it does not upload for Git LFS", again)
        return Check(hook, "ok", str(found.script))

    is_listed = bool(find_entries(hook, repo.root))
    hook_file = hooks_directory(repo) / hook
    if is_listed and is_frameworks(hook_file) and os.access(hook_file, os.X_OK):
        return Check(hook, "ok", f"`{IDS[hook]}`, run by pre-commit or prek")
    if found.script:
        return Check(hook, "FAIL", "installed, but git does not reach it", found.steps or again)
    if is_listed:
        detail = f"`{IDS[hook]}` is in the pre-commit configuration, but git does not run it"
        remedy = [f"  pre-commit install -t {hook}"]
        if hook == "pre-commit":  # it may be listed for manual runs alone
            return Check(hook, "note", detail, remedy)
        return Check(hook, "FAIL", detail, remedy)
    return None


def _predates_lfs(path: Path) -> bool:
    script = read_script(path)
    if not script or may_upload(path):
        return False
    return not may_upload(path.parent / script.kept)


def _python(path: Path) -> str:
    script = read_script(path)
    if not script:
        return ""
    return script.python


def _fault_in_program(script: Path) -> str | None:
    """What is wrong with the copy of crossreview that a hook's script starts."""
    python = _python(script)
    gone = f"the program is no longer installed for {python or script}"
    if not (python and os.access(python, os.X_OK) and os.access(script, os.X_OK)):
        return gone
    if python == sys.executable:
        return None
    probe = subprocess.run([python, "-E", "-P", "-c", _PRINT_LEDGER_FORMAT], capture_output=True, check=False)
    if probe.returncode:
        return gone
    if probe.stdout.strip() != b"%d" % FORMAT_VERSION:
        return f"it starts another release, in {python}, which cannot share this one's ledger"
    return None


def _codex_has_approved(path: Path) -> bool:
    """Codex files each approval under the hook's file. Whether it still matches the hook is for Codex to say."""
    return f"{path}:stop:" in content(codex_home() / "config.toml")
