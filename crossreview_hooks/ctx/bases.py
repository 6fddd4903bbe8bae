"""A branch's base and its change, with what the contexts have to say. Every command asks here."""

from contextlib import suppress
from functools import cache, partial

from crossreview_hooks.change import scopes
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.stack import Footing, Named, NamedBases, Source, no_named_bases
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.folder import open_folder
from crossreview_hooks.ctx.lookup import branch_of_ctx, ctx_for_branch
from crossreview_hooks.errors import UsageError


def branch_change(repo: Repo, settings: Settings, name: str | None = None, *, against: str | None = None) -> Change:
    """A branch against its base, or against what `--base` names. Default: the one checked out."""
    return scopes.branch(repo, settings.base, name, against=against, named=_named_bases(repo, settings))


def footing_of(repo: Repo, settings: Settings, branch: str | None, against: str | None = None) -> Footing:
    """Raises UsageError if there is no base."""
    return scopes.require_footing(repo, settings.base, branch, against, _named_bases(repo, settings))


def _named_bases(repo: Repo, settings: Settings) -> NamedBases:
    if settings.policy_from:  # the change's own files have no say in how it is reviewed
        return no_named_bases
    return cache(partial(_named_for, repo, settings))


def _named_for(repo: Repo, settings: Settings, branch: str) -> list[Named]:
    ctx = ctx_for_branch(repo, settings, branch)
    if not ctx or not (ctx.base or ctx.depends_on):
        return []
    from crossreview_hooks.ctx.order import contexts_before  # brings in all that edits a ctx, which a hook is spared

    named = []
    with suppress(UsageError, OSError):
        folder = open_folder(repo, settings)
        if ctx.base:
            named.append(Named(branch_of_ctx(folder, ctx.base) or ctx.base, Source.CTX))
        for earlier in contexts_before(folder, ctx):
            if earlier.branch and earlier.branch != branch:
                named.append(Named(earlier.branch, Source.CHAIN))
    return named
