"""The refs of a push, worked out from its command line, for a hook that has been shown only one of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.change.destination import Update
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, read_remotes

_ALL_BRANCHES = ("--all", "--branches")
_TAKES_VALUE = ("-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")
# These add no ref to a push. Git also accepts abbreviations, so a list of those that do would not be safe.
_HARMLESS = (
    *("--set-upstream", "--force", "--force-with-lease", "--force-if-includes", "--dry-run", "--atomic", "--signed"),
    *("--quiet", "--verbose", "--progress", "--porcelain", "--thin", "--verify", "--prune", "--ipv4", "--ipv6", "--"),
)
_HARMLESS_LETTERS = frozenset("ufnqv46")


def all_updates(repo: Repo, remote: str, arguments: list[str], shown: Update) -> list[Update] | None:
    """Every ref that `git push ARGUMENTS` may update. None if that depends on what the remote has."""
    remotes = read_remotes(repo)
    options, refspecs = _split(arguments)
    if not options <= {*_ALL_BRANCHES, "--tags", "--follow-tags"} or _is_on(repo, f"remote.{remote}.mirror"):
        return None
    if options.intersection(_ALL_BRANCHES):
        branches = repo.text("for-each-ref", "--format=%(refname)", "refs/heads/").splitlines()
        refspecs = [f"{branch}:{branch}" for branch in branches]
    if _is_open_ended(remotes, remote, refspecs):
        return None

    if shown.branch not in remotes.branches.get(remote, {}):
        # For a new branch the framework gives the commit that it starts from, where git gives zeros.
        shown = replace(shown, remote_id=_nothing(shown.local_id))
    updates = [shown]
    if len(refspecs) > 1 or "--tags" in options:
        others = _resolve_refspecs(repo, remotes, remote, refspecs)
        if others is None:
            return None
        updates += others

    # Only the remote knows which tags it has. One with no further commits costs just a scan of its message.
    tips = [update.local_id for update in updates]
    if "--tags" in options:
        if repo.text("rev-list", "--max-count=1", "--tags", "--not", f"--remotes={remote}/", *tips, "--"):
            return None
        updates += _tags(repo)
    elif "--follow-tags" in options or _is_on(repo, "push.followTags"):
        updates += _tags(repo, *(f"--merged={tip}" for tip in tips))

    by_destination: dict[str, Update] = {}
    for update in updates:
        by_destination.setdefault(update.remote_ref, update)
    return list(by_destination.values())


def is_dry_run(command: list[str]) -> bool:
    """Whether this `git push` only pretends. It still runs the hook."""
    for word in command[command.index("push") :]:
        is_flags = word.startswith("-") and _HARMLESS_LETTERS.issuperset(word[1:])
        if word == "--dry-run" or (is_flags and "n" in word):
            return True
    return False


def may_discard(repo: Repo, remote: str, command: Sequence[str], updates: Sequence[Update], ref: str) -> bool:
    """Whether this `git push` may delete or overwrite a ref that it does not name.

    Git does not tell the hook of the refs that a mirror push deletes.
    """
    if any(word.endswith(ref.removeprefix("refs/")) for word in command):
        return False
    if any(update.remote_ref == ref and not update.creates for update in updates):
        return True
    if any(word.startswith("--m") and "--mirror".startswith(word) for word in command):  # git takes an abbreviation
        return True
    return _is_on(repo, f"remote.{remote}.mirror")


def _split(arguments: list[str]) -> tuple[set[str], list[str]]:
    """The options that may add refs, and the refspecs."""
    options = set()
    positional: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in _TAKES_VALUE:
            next(words, None)
        elif word == "tag" and positional:
            positional.append(f"refs/tags/{next(words, '')}")
        elif not word.startswith("-"):
            positional.append(word)
        elif not _is_harmless(word):
            options.add(word)
    return options, positional[1:]


def _is_harmless(option: str) -> bool:
    name = option.partition("=")[0]
    if name in _HARMLESS or name in _TAKES_VALUE or name.startswith("--no-"):
        return True
    return _HARMLESS_LETTERS.issuperset(name[1:])


def _is_on(repo: Repo, key: str) -> bool:
    return repo.text("config", "--type=bool", "--default=false", key) == "true"


def _is_open_ended(remotes: Remotes, remote: str, refspecs: list[str]) -> bool:
    """Whether patterns or settings choose the refs."""
    if not refspecs:
        return remotes.config.get("push.default") == "matching" or f"remote.{remote}.push" in remotes.config
    return any("*" in refspec or refspec in (":", "+:") for refspec in refspecs)


def _resolve_refspecs(repo: Repo, remotes: Remotes, remote: str, refspecs: list[str]) -> list[Update] | None:
    may_rename = remotes.pushes_to_tracked_branch or f"remote.{remote}.push" in remotes.config
    sources = []
    destinations = []
    for refspec in refspecs:
        source, _, destination = refspec.removeprefix("+").partition(":")
        if not source:  # a deletion
            continue
        if may_rename and not destination:
            return None
        source = _full_source(repo, source)
        sources.append(source)
        destinations.append(_full_destination(destination or source))

    tracked = remotes.branches.get(remote, {})
    updates = []
    for source, destination, local_id in zip(sources, destinations, resolve(repo, *sources), strict=True):
        if not local_id:
            return None
        remote_id = tracked.get(destination.removeprefix("refs/heads/"), _nothing(local_id))
        if local_id != remote_id:
            updates.append(Update(source, local_id, destination, remote_id))
    return updates


def _full_source(repo: Repo, source: str) -> str:
    """The ref that a name stands for, or the name itself if it is an expression."""
    if source.startswith("refs/"):
        return source
    return repo.text("rev-parse", "--verify", "--quiet", "--symbolic-full-name", source, ok=(0, 1)) or source


def _full_destination(name: str) -> str:
    if name.startswith("refs/"):
        return name
    if name.startswith(("heads/", "tags/")):
        return f"refs/{name}"
    return f"refs/heads/{name}"


def _tags(repo: Repo, *filters: str) -> list[Update]:
    updates = []
    for line in repo.text("for-each-ref", "--format=%(refname) %(objectname)", *filters, "refs/tags/").splitlines():
        name, _, tag_id = line.partition(" ")
        updates.append(Update(name, tag_id, name, _nothing(tag_id)))
    return updates


def _nothing(like: str) -> str:
    """Git's id for a ref that does not exist."""
    return "0" * len(like)
