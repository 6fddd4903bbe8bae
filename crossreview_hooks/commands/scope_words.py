"""The arguments of `review` and `gates`, read as git reads its own: a commit, a range or a ctx, and then paths."""

import os
from collections.abc import Sequence
from pathlib import PurePath

import click
from msgspec import Struct

from crossreview_hooks.change import scopes
from crossreview_hooks.change.pathspecs import is_known
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import SHALLOW_REMEDY, commits_beginning, resolve, typed_commit
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.folder import open_folder
from crossreview_hooks.ctx.lookup import load
from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import one_line

SEPARATOR = "--"


class TakesPaths(click.Command):
    """Click drops `--`. This leaves it among the arguments, since it says that what follows is paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        taking_a_value = {name for option in options if not option.is_flag for name in option.opts}
        is_value = False
        for position, word in enumerate(args):
            if word == SEPARATOR and not is_value:
                args = [*args[:position], SEPARATOR, *args[position:]]
                break
            is_value = word in taking_a_value and not is_value
        return super().parse_args(ctx, args)


class Words(Struct, frozen=True, kw_only=True):
    revision: str | None = None  # a commit or a range
    ctx_name: str | None = None
    paths: tuple[str, ...] = ()


def read_words(repo: Repo, settings: Settings, words: Sequence[str], *, has_scope: bool) -> Words:
    """`has_scope` says that an option has named the change already, so that a word is a path if it can be."""
    if "" in words:
        raise UsageError("an argument is empty, so it names no commit, ctx or path")
    if not words:
        return Words()

    if SEPARATOR in words:
        position = words.index(SEPARATOR)
        before, paths = words[:position], tuple(words[position + 1 :])
        if not before:
            return Words(paths=paths)
        if len(before) > 1:
            raise UsageError("only one commit, range or ctx goes before `--`. For the commits from A to B, write A..B.")
        meant = _as_scope(repo, settings, before[0], paths)
        if not meant:
            raise _unknown(repo, before[0], "a commit, a range or a ctx")
        return meant

    first = words[0]
    is_on_disk = os.path.lexists(first)
    is_magic_path = first.startswith(":") and (has_scope or not _searches_messages(repo, first))
    if is_magic_path or (is_on_disk and has_scope):
        return Words(paths=tuple(words))
    meant = _as_scope(repo, settings, first, tuple(words[1:]))
    if meant and is_on_disk:
        kind = "ctx" if meant.ctx_name else "revision"
        shown = one_line(first)
        raise UsageError(f"`{shown}` is both a {kind} and a path. Write `{shown} --` or `-- {shown}`.")
    return meant or Words(paths=tuple(words))


def require_known_paths(repo: Repo, change: Change, paths: Sequence[str]) -> None:
    """A mistyped word must not pass for a path with no changes."""
    for path in paths:
        if is_known(repo, change, path):
            continue
        shown = one_line(path)
        if path.startswith("-"):
            raise UsageError(f"`{shown}` is not a path. Options go before `--`.")
        if typed_commit(repo, path):
            remedy = "One commit, range or ctx goes before the paths. For the commits from A to B, write A..B."
            raise UsageError(f"`{shown}` is a commit, and not a path. {remedy}")
        raise _unknown(repo, path, "a commit, a range, a ctx or a path")


def unmistakable(path: str) -> str:
    """The path, spelt so that it needs no `--`, after which no option could be added to a printed command."""
    if path.startswith((":", "/", "./", "../")) or path in (".", ".."):
        return one_line(path)
    return f"./{one_line(path)}"


def _searches_messages(repo: Repo, word: str) -> bool:
    """`:/text` is a path from the top if there is one, and otherwise the last commit whose message has the text."""
    if not word.startswith(":/") or os.path.lexists(repo.root / word.removeprefix(":/")):
        return False
    return typed_commit(repo, word) is not None


def _as_scope(repo: Repo, settings: Settings, word: str, paths: tuple[str, ...]) -> Words | None:
    """None if the word is no commit, range or ctx."""
    is_relative_path = ".." in PurePath(word).parts or word.startswith("./")
    if is_relative_path:
        return None
    if scopes.is_range(word) and not os.path.lexists(word):
        return Words(revision=word, paths=paths)

    commit = typed_commit(repo, word)
    folder = open_folder(repo, settings)
    ctx_names = folder.meant_by(word)
    shown = one_line(word)
    # A ctx is often named after its branch, and the two are then the same work.
    is_its_branch = [load(folder, name).branch for name in ctx_names] == [word]
    if ctx_names and commit and not is_its_branch:
        remedy = f"Write `--ctx {shown}` for the ctx, or `{shown}~0` for the commit."
        raise UsageError(f"`{shown}` is both a ctx and a commit. {remedy}")
    if ctx_names:
        return Words(ctx_name=word, paths=paths)
    if not commit:
        return None

    tag, branch = resolve(repo, f"refs/tags/{word}^{{commit}}", f"refs/heads/{word}")
    if tag and branch and tag != branch:
        raise UsageError(f"`{shown}` is both a tag and a branch. Write `tags/{shown}` or `heads/{shown}`.")
    return Words(revision=word, paths=paths)


def _unknown(repo: Repo, word: str, kinds: str) -> UsageError:
    shown = one_line(word)
    if len(commits_beginning(repo, word)) > 1:
        return UsageError(f"`{shown}` begins the ids of several commits. Give more of it.")
    message = f"`{shown}` is not {kinds} in this repository."
    if repo.shallow:
        message += f" This clone is shallow. {SHALLOW_REMEDY}"
    return UsageError(message)
