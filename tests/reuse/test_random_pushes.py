"""Seeded random pushes, with several remotes, forks, skips, `wait_on` and other authors.

Every line of ours that reaches the trunk through the hook was read, or has a recorded skip for that very push.
"""

import itertools
import json
import os
import random

import pytest
from msgspec.structs import replace

from crossreview_hooks.change.push import pushed_changes
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.jobs.ahead import NOT_AWAITED
from crossreview_hooks.ledger.store import owed_trees
from crossreview_hooks.review.job import Job
from tests.support.pushes import SOMEONE_ELSE, hook_input
from tests.support.standin import Say, finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
SEEDS = range(int(os.environ.get("HISTORY_SEEDS", 4)))
STEPS = 35


class Team:
    """Each commit adds a file of one line, which says who wrote it. So merges never conflict."""

    def __init__(self, project, inline, seed):
        self.project, self.inline, self.git = project, inline, project.git
        self.chance, self.numbers = random.Random(seed), itertools.count()
        self.trunk_remote = "upstream" if seed % 2 else "origin"
        self.remotes = sorted({"origin", "backup", self.trunk_remote})
        self.trunk = f"{self.trunk_remote}/main"
        self.read = set()
        self.wait_on = ["main"] if seed % 4 >= 2 else None

    def review_step(self, request):
        added = [line[1:] for line in request.prompt.splitlines() if line.startswith(("+ours_", "+BUG_", "+theirs_"))]
        self.read.update(added)
        claims = [finding(f"{line}.py", line, title=line) for line in added if line.startswith("BUG")]
        titles = [line.removeprefix("title: ") for line in request.prompt.splitlines() if line.startswith("title: ")]
        earlier = [
            {"id": id, "state": "open" if request.view.text(f"{title}.py") else "resolved", "note": ""}
            for id, title in zip(request.earlier, titles, strict=True)
        ]
        return Say(json.dumps(json.loads(reply(*claims)(request).text) | {"earlier": earlier}))

    def write(self, kind="ours", author=()):
        line = f"{kind}_{next(self.numbers)}"
        self.project.stage({f"{line}.py": f"{line}\n"})
        self.git(*author, "commit", "-qm", line)

    def write_bug(self):
        self.write("BUG")

    def fix(self):
        if bugs := self.git("ls-files", "BUG_*").split():
            self.project.commit(dict.fromkeys(bugs))

    def some_published_branch(self):
        return self.chance.choice(self.git("for-each-ref", "--format=%(refname:short)", "refs/remotes").split())

    def elsewhere(self, kind, author, destination):
        """A commit that reaches a remote without our hook: somebody else's, or ours from another clone."""
        here = self.git("branch", "--show-current")
        self.git("switch", "-q", "--detach", self.trunk if destination == "main" else self.some_published_branch())
        self.write(kind, author)
        remote = self.trunk_remote if destination == "main" else self.chance.choice(self.remotes)
        self.git("push", "-qf", remote, f"HEAD:refs/heads/{destination}")
        self.git("switch", "-q", here)

    def someone_else_pushes(self):
        self.elsewhere("theirs", SOMEONE_ELSE, self.chance.choice(["main", "a", "b"]))

    def push_from_another_clone(self):
        self.elsewhere(self.chance.choice(["ours", "BUG"]), (), self.chance.choice(["a", "b"]))

    def merge(self):
        self.git("merge", "-q", "--no-edit", self.some_published_branch())

    def rebase(self):
        self.git("rebase", "-q", self.trunk)

    def switch(self):
        self.git("switch", "-q", "--no-track", "-c", f"b{next(self.numbers)}", self.some_published_branch())

    def hook_passes(self, remote, ref, skip_reason, base=None):
        repo = self.inline.repo
        settings = load_settings(repo, max_rounds=1000, base=base, wait_on=self.wait_on)
        name, url, updates = hook_input(self.project, "--force", remote, ref)
        changes = pushed_changes(repo, name, updates, settings.base, owed_trees(repo), url, settings.wait_on)
        jobs = [Job(change=one, settings=settings, origin="pre-push", skip_reason=skip_reason) for one in changes]
        codes = [self.exit_code_of(job) for job in jobs]
        return not any(codes)

    def exit_code_of(self, job):
        if job.change.is_awaited:
            return self.inline.run(job)["exit_code"]
        asked = len(self.inline.model.requests)
        code = self.inline.run(replace(job, obstacle=NOT_AWAITED))["exit_code"]
        assert len(self.inline.model.requests) == asked
        if self.chance.random() < 0.5:  # or else the laptop is shut
            self.inline.run(replace(job, origin="background"))
        return code

    def push_aside(self):
        remote, ref = self.chance.choice(self.remotes), f"HEAD:refs/heads/{self.chance.choice('ab')}"
        way = self.chance.choice(["hook", "skip", "no-verify"])
        if way == "no-verify" or self.hook_passes(remote, ref, "backup" if way == "skip" else None):
            self.git("push", "-qf", remote, ref)

    def push_to_trunk(self):
        self.git("merge", "-q", "--no-edit", self.trunk)
        added = self.git("diff", "--name-only", "--no-renames", "--diff-filter=A", self.trunk, "HEAD").split()
        ours = {name.removesuffix(".py") for name in added if not name.startswith("theirs")}
        has_bug = any(line.startswith("BUG") for line in ours)
        is_skipped = self.chance.random() < 0.15
        base = self.chance.choice([None, None, f"{self.chance.choice(self.remotes)}/a"])  # which excuses nothing
        passes = self.hook_passes(self.trunk_remote, "HEAD:main", "hotfix" if is_skipped else None, base)
        if not is_skipped:
            assert ours <= self.read, "a line of ours was never in front of the reviewer"
            assert passes != has_bug
        if passes:
            self.git("push", "-q", self.trunk_remote, "HEAD:main")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_nothing_of_ours_reaches_the_trunk_unread(project, inline, model, seed):
    team = Team(project, inline, seed)
    for remote in team.remotes:
        project.add_remote(remote)
    project.git("switch", "-qc", "work")
    model.script(team.review_step)
    steps = [team.write, team.write, team.write_bug, team.fix, team.merge, team.merge, team.rebase, team.switch]
    steps += [team.someone_else_pushes, team.push_from_another_clone, *[team.push_aside] * 3, *[team.push_to_trunk] * 2]
    for _ in range(STEPS):
        team.chance.choice(steps)()
    team.write()
    team.push_to_trunk()
