"""Seeded random histories against a reviewer that flags every BUG line it is sent, and judges from the view."""

import itertools
import json
import os
import random
import re

import pytest

from tests.support.standin import Fail, Say, finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")

# Seeds 10, 41 and 112 have each shown a fault, and 3 reaches the routes that they miss.
SEEDS = sorted({*range(int(os.environ.get("HISTORY_SEEDS", 0))), 3, 10, 41, 112})
STEPS = 30
HIGH = {"max_rounds": 1000, "reasoning": "high"}


class World:
    def __init__(self, project, inline, seed):
        self.project, self.inline, self.chance = project, inline, random.Random(seed)
        self.numbers = itertools.count()
        self.seen = set()  # each added or removed line that got a valid review
        self.dismissed = set()

    def review_step(self, request):
        if self.chance.random() < 0.1:
            return Fail(500)
        claims = []
        for line in request.prompt.splitlines():
            if line.startswith("+++ "):
                path = line[6:]
            elif re.match(r"[+-](line|BUG)_", line):
                self.seen.add(line)
                claims += [finding(path, line[1:], title=line[1:])] * line.startswith("+BUG")
        code = "".join(f"{hit.line}\n" for hit in request.view.search("BUG"))
        before_dismissals = request.prompt.partition("<dismissed_by_the_team>")[0]
        titles = re.findall(r"^title: (.*)", before_dismissals, re.MULTILINE)
        earlier = [
            {"id": id, "state": "open" if f"{title}\n" in code else "resolved", "note": ""}
            for id, title in zip(request.earlier, titles, strict=True)
        ]
        return Say(json.dumps(json.loads(reply(*claims)(request).text) | {"earlier": earlier}))

    def new_line(self, bug=False):
        return f"{'BUG' if bug else 'line'}_{next(self.numbers)} = 'a distinctive value'\n"

    def files(self):
        return sorted(path for path in self.project.root.iterdir() if path.name.startswith("f"))

    def some_file(self):
        return self.chance.sample(self.files(), min(1, len(self.files())))

    def edit(self, bug=False):
        path = self.chance.choice(
            [*self.files(), self.project.root / f"f{next(self.numbers)}.{self.chance.choice(['py', 'md'])}"]
        )
        lines = path.read_text().splitlines(keepends=True) if path.exists() else [self.new_line() for _ in range(8)]
        lines.insert(self.chance.randrange(len(lines) + 1), self.new_line(bug))
        path.write_text("".join(lines))

    def add_bug(self):
        self.edit(bug=True)

    def fix(self):
        for path in self.files():
            path.write_text(re.sub(r"BUG.*\n", lambda bug: bug[0] * (self.chance.random() < 0.3), path.read_text()))

    def rename(self):
        for path in self.some_file():
            path.rename(self.project.root / f"f{next(self.numbers)}.py")

    def drop_file(self):
        for path in self.some_file():
            path.unlink()
            self.project.run("git", "checkout", "origin/main", "--", path.name)

    def commit(self, *options):
        self.project.git("add", "-A")
        if self.chance.random() < 0.4:
            self.check("staged")
        self.project.run("git", "commit", "-m", "Step", *options)

    def ahead(self):
        return self.project.git("rev-list", "HEAD", "--not", "--remotes").split()

    def reword(self):
        """What has been reviewed stays so under another message."""
        self.commit()
        if self.ahead() and self.is_approved():
            self.project.git("commit", "-q", "--amend", "--allow-empty", "-m", "Reworded")
            self.expect_no_request("branch", HIGH)

    def is_approved(self):
        return self.check("branch", reasoning="high") == "APPROVED"

    def expect_no_request(self, scope, settings):
        assert self.inline.review(scope, settings=settings)["usage"]["calls"] == 0, "something was sent twice"

    def amend(self):
        self.commit(*["--amend"] * bool(self.ahead()))

    def revert(self):
        self.commit()
        if self.ahead() and self.project.run("git", "revert", "--no-edit", "HEAD").returncode:
            self.project.run("git", "revert", "--abort")

    def take_upstream(self):
        self.commit()
        git, branch = self.project.git, self.project.git("branch", "--show-current")
        was_approved = self.chance.random() < 0.5 and self.is_approved()
        git("switch", "-q", "main")
        self.edit()
        git("add", "-A")
        git("commit", "-qm", "Upstream")
        git("push", "-q", "origin", "main")
        git("switch", "-q", branch)
        verb = self.chance.choice(["rebase", "rebase", "merge"])
        if self.project.run("git", verb, "main").returncode:
            git(verb, "--abort")
        elif was_approved and ".md" not in git("diff", "--name-only", "main~1", "main"):  # we may have made that code
            self.expect_no_request("branch", HIGH)

    def switch(self):
        self.commit()
        self.project.run(
            "git", "switch", "-c", f"b{next(self.numbers)}", self.chance.choice(["HEAD", "HEAD~1", "main"])
        )

    def push(self):
        self.commit()
        if self.check("push") in ("APPROVED", "SKIPPED"):
            self.project.git("push", "-qf", "origin", "HEAD")

    def review(self):
        self.commit()
        self.check("branch")

    def check(self, scope, reasoning=None):
        settings = HIGH | {"reasoning": reasoning or self.chance.choice(["high"] * 9 + ["low"])}
        report = self.inline.review(scope, settings=settings)
        if not report["problems"]:
            self.expect_no_request(scope, settings)
        objects = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.inline.repo.own_objects)}
        before, after = (
            set(
                self.project.run(
                    "git", "grep", "-h", "_", report["change"][side], "--", "*.py", env=objects
                ).stdout.splitlines()
            )
            for side in ("base", "head")
        )
        blocking = [found for found in report["findings"] if found["blocking"]]
        assert {found["title"] for found in blocking} <= after, "a finding blocks code that lacks it"
        if report["verdict"] in ("APPROVED", "SKIPPED"):
            changed = {f"+{line}" for line in after - before} | {f"-{line}" for line in before - after}
            assert changed <= self.seen, "a changed line was never in front of the reviewer"
            assert not {line for line in after - before - self.dismissed if "BUG" in line}, "a finding was lost"
        elif blocking and self.chance.random() < 0.15:
            self.inline.dismiss(blocking[0]["id"])
            self.dismissed.add(blocking[0]["title"])
        return report["verdict"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_nothing_passes_unread_no_finding_is_lost_and_none_blocks_code_that_lacks_it(project, inline, model, seed):
    world = World(project, inline, seed)
    project.commit({f"f{name}.py": "".join(world.new_line() for _ in range(12)) for name in "abc"})
    project.add_remote()
    project.git("switch", "-qc", "feature")
    model.script(world.review_step)
    edits = [world.edit, world.edit, world.add_bug, world.fix, world.fix, world.rename, world.drop_file]
    moves = [world.commit, world.amend, world.revert, world.take_upstream, world.switch, world.push, world.push]
    for _ in range(STEPS):
        if world.chance.random() < 0.7:
            world.chance.choice(edits)()
        world.chance.choice([*moves, world.reword, world.review, world.review, world.review])()
    assert model.requests
