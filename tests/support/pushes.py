"""The changes that a real `git push` would be reviewed for."""

from crossreview_hooks.change.push import parse_updates, pushed_changes
from crossreview_hooks.settings.model import Settings


def pushed(project, repo, *arguments, settings=None):
    """Git is asked to push, so that the hook's input is its own. The push itself is refused."""
    hook, record = project.root / ".git/hooks/pre-push", project.home / "input"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {record}\ncat >> {record}\nexit 1\n')
    hook.chmod(0o755)
    project.run("git", "push", *arguments)
    hook.unlink()
    remote, url, given = record.read_text().split("\n", 2)
    return pushed_changes(repo, remote, parse_updates(given), settings or Settings(), url=url)
