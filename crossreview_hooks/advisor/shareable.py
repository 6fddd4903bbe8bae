"""What may be sent to an advisor: the project's files, and the end of the agent's conversation.

A tool's call or output is left out if it names a private file, in any way that shells, git and grep spell one.
A private file's lines are left out wherever else they appear.
"""

import codecs
import glob
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.advisor.private_lines import LEFT_OUT, PrivateLines
from crossreview_hooks.agents.transcripts import Message, lines_backwards, parse_line
from crossreview_hooks.change.index import edited_tree, paths_on_disk
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.patterns import matches, with_names
from crossreview_hooks.privacy.mask import mask_as_file
from crossreview_hooks.privacy.moved import with_all_withheld
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.regex import SPACE, Regex, escape
from crossreview_hooks.view.readable import readable
from crossreview_hooks.view.view import View, view_of

_MAX_PATH_CHARS = 1000
_LONGEST_WILDCARD = 200

_DROPPED = "[Earlier messages were dropped.]"
_TOO_LONG = Message("tool result", "[Left out: too long to read.]")
_PRIVATE = "[Left out: it concerns a credential file or a withheld one.]"
_LARGEST_SHARE = 4  # one long output must not push the rest of the conversation out

_WORD = Regex(rf"""[^{SPACE}"'`=:;,|&<>(){{}}\[\]\\]+""")
_SHELL_WORD = Regex(rf"""(?:\\.|[^{SPACE}"'`;|&<>()\\])+""")
_ESCAPED = Regex(r"\\+(.)")
_PREFIX = Regex(r"^[^:=]*[:=]")  # as in `HEAD:name` and `--file=name`
_COLOUR = Regex(r"\x1b\[[\d;]*[mK]")
_FIELD = Regex(r'(?m)^"\w+": "')  # begins the first line of a result's field
_GIT_QUOTED = Regex(r'"(?:\\.|[^"\\\n])*"')
_MARGIN = " |*/\\_>"  # what may stand before a diff's lines, in `git log --graph` or in a quotation
_DIFF_HEADER = Regex(rf"(?m)^[{escape(_MARGIN)}]*(?:\+\+\+|---) ({_GIT_QUOTED.pattern}|[^\t\r\n]+)")
_SEARCH_HIT = Regex(rf"(?m)^({_GIT_QUOTED.pattern}|[^\s:][^:\n]*):")
_HEADING = Regex(r"(?m)^(?:==> (.+) <==$|(\S.*)\n\d+[:-])")  # of `head`, or of a search by file


class Workspace(Struct, frozen=True):
    """The repository around a directory or, outside any, the directory itself."""

    directory: Path
    repo: Repo | None
    settings: Settings

    @property
    def root(self) -> Path:
        if self.repo:
            return self.repo.root
        return self.directory

    def view(self) -> View | None:
        """The tracked files as they stand, and as they were last committed. None outside a repository."""
        if not (self.repo and self.repo.has_work_tree):
            return None
        (committed,) = resolve(self.repo, "HEAD^{tree}")
        change = Change(
            scope="worktree", label="", base=committed or empty_tree(self.repo), head=edited_tree(self.repo)
        )
        return view_of(self.repo, change, with_all_withheld(self.repo, change, self.settings))

    def check_shareable(self, path: Path) -> None:
        """By its name and by what it links to, each under the rules of the repository that holds it."""
        path = self.directory / path
        for name in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
            if is_credential_file(name.as_posix()):
                raise UsageError(f"{path} is a credential file, and is never sent to a model")
            holder = self
            if name.parent.is_dir() and name.parent != self.directory:
                holder = open_workspace(name.parent)
            if self._withholds(name) or holder._withholds(name):
                raise UsageError(f"{path} is withheld by the settings, and is never sent to a model")

    def read(self, path: Path) -> str:
        self.check_shareable(path)
        text = read_text(self.directory / path)
        if "\0" in text:
            raise UsageError(f"{path} is not UTF-8 text")
        return readable(path.name, text.encode()).decode()

    def private_lines(self) -> PrivateLines:
        if self.repo and self.repo.has_work_tree:
            names = paths_on_disk(self.repo)
        else:
            names = os.listdir(self.root)
        private = [name for name in names if is_credential_file(name) or matches(self.settings.withhold, name)]
        return PrivateLines(self.root / name for name in private)

    def names_private_file(self, text: str, *, is_output: bool) -> bool:
        """Whether a tool's call or output has to do with a file that may not be sent, as far as names can tell."""
        if is_output:
            words = _shown_in_output(text)
        else:
            words = _named_in_call(text)
            words |= {file for word in words if _is_wildcard(word, text) for file in self._files_matching(word)}
        return any(self._is_private(word) for word in words if len(word) < _MAX_PATH_CHARS)

    def _files_matching(self, wildcard: str) -> list[str]:
        """What a shell would put in its place. Nothing outside the project is listed."""
        pattern = os.path.normpath(os.path.join(glob.escape(str(self.directory)), wildcard))
        if not pattern.startswith(glob.escape(str(self.root)) + os.sep):
            return []
        return [path for path in glob.iglob(pattern) if os.path.isfile(path)]

    def _is_private(self, word: str) -> bool:
        credential = is_credential_file(word.rstrip("*"))
        if not (credential or self.settings.withhold):
            return False
        with suppress(OSError, ValueError):
            paths = {Path(os.path.realpath(base / os.path.expanduser(word))) for base in (self.directory, self.root)}
            # `process.env` and `item.key` look like such files, so a bare word has to be one.
            if credential and (word.startswith(".env") or "/" in word or any(map(Path.exists, paths))):
                return True
            return any(map(self._withholds, paths))
        return False

    def _withholds(self, path: Path) -> bool:
        name = path.name
        if path.is_relative_to(self.root):
            name = path.relative_to(self.root).as_posix()
        if os.path.isdir(path):
            name += "/"
        return matches(self.settings.withhold, name)


def open_workspace(directory: Path | None = None, **flags: Any) -> Workspace:
    directory = (directory or Path.cwd()).resolve()
    repo = None
    # Not by catching git's error: a repository that git refuses still has files that it withholds.
    if any((parent / ".git").exists() for parent in (directory, *directory.parents)):
        repo = open_repo(directory)
    return _with_moved_files(Workspace(directory, repo, load_settings(repo, **flags)))


def _with_moved_files(workspace: Workspace) -> Workspace:
    """What is attached, piped or in a conversation does not come through the view, but must be withheld alike."""
    view = workspace.view() if workspace.settings.withhold else None
    if not view:
        return workspace
    withhold = with_names(view.withheld.patterns, sorted(view.withheld.renamed))
    return replace(workspace, settings=replace(workspace.settings, withhold=withhold))


def without_private_files(output: bytes, workspace: Workspace) -> tuple[str, int]:
    """A command's output, such as a diff, and how many of its parts had to be left out. It is not masked yet."""
    text = _COLOUR.sub("", readable("", output).decode())
    kept = []
    for part in _by_file(text):
        is_private = workspace.names_private_file(part, is_output=True)
        kept.append(_PRIVATE if is_private else part)
    text = workspace.private_lines().taken_from("\n".join(kept))
    return text, text.count(_PRIVATE) + text.count(LEFT_OUT)


def _by_file(text: str) -> list[str]:
    """The text, cut where each file's diff begins."""
    parts: list[list[str]] = [[]]
    narrowest = len(text)
    for line in text.split("\n"):
        content = line.lstrip(_MARGIN)
        margin = len(line) - len(content)
        # Further in, it may be a line of the file, and what follows it would be cut off from the file's name.
        if content.startswith("diff ") and margin <= narrowest:
            narrowest = margin
            parts.append([])
        parts[-1].append(line)
    return ["\n".join(part) for part in parts]


def recent_conversation(path: Path, limit: int, workspace: Workspace) -> str:
    """The newest whole messages that fit in `limit` characters, masked."""
    share = limit // _LARGEST_SHARE
    messages, complete = _tail(path, limit, share)
    # Masked before anything is cut, since half of a secret is not recognised.
    separator = f"\n\n{' '.join(str(uuid.uuid4().int))}\n\n"  # single digits, which no mask covers
    masked = mask_as_file(separator.join(_shareable(messages, workspace))).split(separator)
    kept: list[str] = []
    room = limit - len(_DROPPED)
    for text in reversed(masked):
        text = _clip(text, share)
        room -= len(text) + 2
        if room < 0:
            complete = False
            break
        kept.append(text)
    if kept and not complete:
        kept.append(_DROPPED)
    return "\n\n".join(reversed(kept))


def _tail(path: Path, limit: int, share: int) -> tuple[list[Message], bool]:
    """At least the messages that will fit, oldest first, and whether they are all that there are."""
    newest_first: list[Message] = []
    size = 0
    for line in lines_backwards(path):
        if size >= limit:
            return newest_first[::-1], False
        messages = [_TOO_LONG] if line is None else parse_line(line)
        for message in reversed(messages):
            newest_first.append(message)
            size += min(len(message.kind) + len(message.text), share) + 2
    return newest_first[::-1], True


def _shareable(messages: list[Message], workspace: Workspace) -> list[str]:
    private: dict[str, bool] = {}  # by call
    private_lines = workspace.private_lines()
    texts = []
    for kind, text, call in messages:
        if kind == "tool call":
            private[call] = workspace.names_private_file(text, is_output=False)
            if private[call]:
                text = _PRIVATE
        elif kind == "tool result" and call:
            if call not in private:
                continue  # its call was dropped, so nothing says what it holds
            if private[call] or workspace.names_private_file(text, is_output=True):
                text = _PRIVATE
        texts.append(f"[{kind}]\n{private_lines.taken_from(text)}")
    return texts


def _clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = max(limit - 60, 2) // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def _named_in_call(text: str) -> set[str]:
    spelt = set(_SHELL_WORD.findall(text))
    for quote in "\"'":  # quotes nest and abut, so the text between any two of a kind is tried
        spelt.update(piece for piece in text.split(quote)[1:-1] if "\n" not in piece)
    names = set(_WORD.findall(text))
    for word in spelt:
        unescaped = word
        if "\\" in word:
            unescaped = _ESCAPED.sub(lambda match: match[1], word).rstrip("\\")
        for name in {word, unescaped}:
            names.update((name, _PREFIX.sub("", name)))
    return names - {""}


def _is_wildcard(word: str, call: str) -> bool:
    if word.strip("*") == "":  # a star alone is nearly always code or SQL
        return "cat *" in call
    return "*" in word and "\0" not in word and len(word) < _LONGEST_WILDCARD


def _shown_in_output(text: str) -> set[str]:
    """A listing only names a file. A search hit or a diff shows what is in it."""
    text = _FIELD.sub("", _COLOUR.sub("", text))
    names = {_unquoted(name) for name in _SEARCH_HIT.findall(text)}
    for of_head, of_search in _HEADING.findall(text):
        names.add(_unquoted(of_head or of_search))
    for name in map(_unquoted, _DIFF_HEADER.findall(text)):
        names.update((name, name.partition("/")[2]))  # `a/` and `b/` depend on git's settings
    return names - {""}


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C does, with each byte beyond ASCII in octal."""
    if name.startswith('"') and _GIT_QUOTED.fullmatch(name):
        with suppress(ValueError):
            return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))
    return name
