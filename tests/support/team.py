"""People who push to one remote, with receipts on."""

import json
import shutil

from crossreview_hooks.system.locks import is_locked
from tests.support.samples import FLAWED, eventually, injection, module
from tests.support.standin import reply

NOTES = "refs/notes/crossreview"
POLICY = ".crossreview.yaml"


class Team:
    """An author whose pushes are reviewed, their remote, and a clone in which the forge merges."""

    def __init__(self, project, model, policy):
        self.author, self.model, self.clones = project, model, 0
        project.commit({POLICY: f"background: false\n{policy}\n", "hot.py": module("hot", 60)})
        self.remote = project.add_remote()
        self.server = project.at(self.remote)
        self.forge = self.clone()
        assert project.crossreview("install").returncode == 0
        project.git("checkout", "-q", "-b", "work")
        model.script(reply())

    def clone(self, *options):
        """As CI would have it: only what the remote's branches lead to."""
        self.clones += 1
        folder = self.remote.parent / f"clone{self.clones}"
        self.author.git("clone", "-q", *options, self.remote.as_uri(), folder)
        return self.author.at(folder)

    def push(self, *arguments, who=None, env=None):
        who = who or self.author
        result = who.run("git", "push", *(arguments or ("origin", "HEAD")), env=env)
        self.settle(who)
        return result

    def push_a_flaw(self):
        """Gives the id of the finding that the reviewer raises."""
        self.author.commit({"refunds.py": FLAWED})
        self.model.script(reply(injection()))
        self.push()
        return self.author.json("show")["findings"][0]["id"]

    def settle(self, who=None):
        outbox = (who or self.author).root / ".git/crossreview/outbox"
        eventually(lambda: not (is_locked(outbox / "lock") or (outbox / "news").exists()))

    def notes(self):
        """The text of each, by its commit."""
        pairs = [row.split() for row in self.server.git("notes", f"--ref={NOTES}", "list").splitlines()]
        return {commit: self.server.git("cat-file", "blob", blob) for blob, commit in pairs}

    def receipts(self, commit):
        return [json.loads(line) for line in self.notes()[commit].splitlines()]

    def write_note(self, commit, content):
        (self.remote / "note").write_bytes(content)
        blob = self.server.git("hash-object", "-w", "note")
        self.server.git("notes", f"--ref={NOTES}", "add", "-f", "-C", blob, commit)

    def on_the_forge(self, *commands):
        self.forge.git("fetch", "-q")
        for command in commands:
            self.forge.git(*command.split())

    def edit_hot(self, who, line, text="changed"):
        lines = (who.root / "hot.py").read_text().split("\n")
        lines[line] = f"hot_{line} = {text!r}"
        return who.commit({"hot.py": "\n".join(lines)}, f"Edit line {line}")

    def audit(self, *arguments):
        """In a fresh clone, once the forge has pushed main and deleted the branch."""
        self.forge.git("push", "-q", "origin", "main")
        self.server.git("update-ref", "-d", "refs/heads/work")
        self.reader = self.clone()
        result = self.reader.crossreview("audit", *arguments, "--format", "json")
        assert result.stdout, result.output
        audit = json.loads(result.stdout)
        assert result.returncode == audit["exit_code"]
        return audit


def statuses(audit):
    """Oldest first."""
    return [commit["status"] for commit in reversed(audit["commits"])]


def copy_of(team, name):
    """Another author, with the hooks installed."""
    folder = team.remote.parent / name
    shutil.copytree(team.author.root, folder)
    return team.author.at(folder)
