"""The changes that a real `git push` would be reviewed for."""

from crossreview_hooks.change.push import parse_updates, pushed_changes

SOMEONE_ELSE = ("-c", "user.name=Other", "-c", "user.email=other@example.invalid")


def commit_as_someone_else(project, name):
    project.stage({name: f"# {name}\n"})
    project.git(*SOMEONE_ELSE, "commit", "-qm", "Theirs")
    return project.git("rev-parse", "HEAD")


def hook_input(project, *arguments):
    """The remote, address and updates that git gives a pre-push hook. The push itself is refused."""
    hook, record = project.root / ".git/hooks/pre-push", project.home / "input"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {record}\ncat >> {record}\nexit 1\n')
    hook.chmod(0o755)
    project.run("git", "push", *arguments)
    hook.unlink()
    remote, url, given = record.read_text().split("\n", 2)
    return remote, url, parse_updates(given)


def pushed(project, repo, *arguments, named_base=None, owed=()):
    remote, url, updates = hook_input(project, *arguments)
    return pushed_changes(repo, remote, updates, named_base, owed, url)


def clone_of(project, remote, *options):
    project.git("-C", remote, "config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, f"file://{remote}", project.root.parent / "clone")
    return project.at(project.root.parent / "clone")
