"""The Codex CLI as a reviewer."""

from crossreview_hooks.reviewers.codex.home import find_codex, has_credentials, read_config
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.settings.model import Provider


def is_set_up(name: str, provider: Provider) -> bool:
    try:
        find_codex(provider)
    except ReviewerError:
        return False
    return has_credentials(provider) or (config := read_config()).custom_provider or config.uses_keyring
