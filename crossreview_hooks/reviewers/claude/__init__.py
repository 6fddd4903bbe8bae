"""The Claude Code CLI as a reviewer."""

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.reviewers.claude.account import appears_logged_in, find_claude
from crossreview_hooks.settings.model import Provider


def is_set_up(name: str, provider: Provider) -> bool:
    try:
        find_claude(provider)
        return appears_logged_in(provider)
    except CrossreviewError:
        return False
