"""Where the team's words to the reviewer come from. A change has no say in the rules that it is held to."""

from contextlib import suppress

from msgspec.structs import replace

from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import commit_named, merge_base, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, find_trunk, published_copy
from crossreview_hooks.config.load import load_settings, policy_blob
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError


def trusted_commit(repo: Repo, remotes: Remotes, change: Change, settings: Settings) -> str | None:
    """`policy_from`, else the trunk. If that holds the change already, or there is none: the commit before it."""
    if settings.policy_from:
        return commit_named(repo, settings.policy_from)
    first = change.work[0].id if change.work else None
    revisions = [f"{first}^" if first else "HEAD"]
    push_remote = remotes.push_remote(change.branch)
    trunk = find_trunk(repo, remotes, settings.base, push_remote)
    if trunk:
        trunk = published_copy(remotes, trunk, push_remote)
        revisions.append(remotes.commit_of(trunk) or trunk.revision)

    commits = resolve(repo, *(f"{revision}^{{commit}}" for revision in revisions))
    before, tip = commits[0], commits[-1]
    if not tip or tip == before or (first and merge_base(repo, first, tip) == first):
        return before
    return tip


def with_trusted_words(repo: Repo, change: Change, settings: Settings, commit: str | None) -> Settings:
    """If the change's head has a policy other than that commit's, `guidance` and `rules` are as the commit has them."""
    if settings.policy_from:
        return settings
    if policy_blob(repo, change.head) == policy_blob(repo, commit or change.base):
        return settings
    trusted = load_settings(None)
    if commit:
        with suppress(UsageError):  # a fault in the trunk's policy must not block its own repair
            trusted = load_settings(repo, policy_from=commit)
    return replace(settings, guidance=trusted.guidance, rules=trusted.rules)
