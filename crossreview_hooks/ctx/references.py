"""Rewrite the references to a renamed ctx, and leave alone the branches, source paths and words that look like them."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.ctx.document import Document, Section, Span, is_word_character, lines_with
from crossreview_hooks.ctx.folder import INDEXES, Folder
from crossreview_hooks.ctx.lookup import branch_of_ctx
from crossreview_hooks.ctx.table import CHILDREN, SUB_CONTEXTS, tables
from crossreview_hooks.ctx.timeline import MARK
from crossreview_hooks.ctx.values import branch_of, fold
from crossreview_hooks.regex import SPACE, Regex, escape

_BEFORE_CHARS = 30
_AFTER_CHARS = 300  # more than any name has
_BRANCH_NAME = Regex(rf"[{SPACE}*:：`]{{1,6}}[^{SPACE}|]+")
_COMMAND = Regex(
    r"(?:ctx(?: (?:show|update|done|fork|branch|chain))?[ =:：]{1,2}|crossreview (?:ship|review|gates) |\[\[)`?$"
)
_IN_OUR_ENTRY = Regex(r"\d (?:Finished|Forked|Forked from|Active, as) $")  # as a command wrote it on a Timeline
# What comes before the first word of a line, a list item, a heading, a cell, a value or a link.
_STARTS_AN_ITEM = Regex(r"(?:(?:^|\n) *(?:[-+]|#+|\d+\.)?|[|:：\[\]])[ `*]*$")


class _Mention(Struct, frozen=True):
    """A place where some name stands, in any letter case and perhaps inside a longer word."""

    start: int
    end: int
    name: str
    before: str
    after: str

    @property
    def starts_word(self) -> bool:
        return not _continues(self.name[0], self.before[-1:])

    @property
    def in_a_path(self) -> bool:
        return self.before.endswith(("/", "."))

    @property
    def in_children_folder(self) -> bool:
        return self.before.lower().endswith(f"{CHILDREN}/")

    def extended(self, length: int) -> "_Mention":
        """With that many of the following characters as part of its name."""
        name = self.name + self.after[:length]
        return _Mention(self.start, self.end + length, name, self.before, self.after[length:])


class References:
    """The references to one ctx or project, which is to get a new name."""

    def __init__(self, folder: Folder, old: str, new: str) -> None:
        self._folder = folder
        self._old = old
        self._new = new
        self._project, _, self._theme = old.partition("/")
        self._short_name = fold(self._theme or old)

    def rewritten(self, file: Path, document: Document) -> Document:
        ctx_name = self._names.get(file, "")
        if ctx_name != self._old and self._short_name not in fold(document.text):
            return document
        rewriter = _Rewriter(
            document,
            is_index=file.name.lower() in INDEXES,
            is_own=ctx_name == self._old,
            is_base_a_ctx=bool(branch_of_ctx(self._folder, branch_of(document.value("Base")))),
        )
        rewriter.keep(self._longer_names)
        if self._theme:
            self._rewrite_child(rewriter, ctx_name)
        else:
            self._rewrite_project(rewriter, ctx_name)
        return rewriter.result()

    def _rewrite_project(self, rewriter: "_Rewriter", within_ctx: str) -> None:
        old, new = self._old, self._new
        rewriter.replace(old, new, _is_parent_file)
        rewriter.replace(old, new, _is_project_folder)
        rewriter.replace(old, new, lambda mention: self._leads_to_a_theme(rewriter, mention))
        if self._is_only_one or within_ctx == old:
            rewriter.replace_bare(old, new)

    def _rewrite_child(self, rewriter: "_Rewriter", within_ctx: str) -> None:
        old, new, theme = self._old, self._new, self._theme
        new_project, _, new_theme = new.partition("/")
        stays = fold(new_project) == fold(self._project)
        in_project = fold(within_ctx.partition("/")[0]) == fold(self._project)
        if stays:
            new_file = new_theme
        elif "/" in within_ctx:
            new_file = f"../{new}"
        else:
            new_file = f"{CHILDREN}/{new}"

        rewriter.replace(old, new, lambda mention: self._is_full_name(rewriter, mention))
        if in_project:
            rewriter.replace(theme, new_file, _is_file_beside)
        if in_project or self._is_only_one:
            rewriter.replace_bare(theme, new_theme if stays else new)
        if within_ctx == old and not stays:  # those that were its neighbours are so no longer
            for other in self._themes:
                rewriter.replace(other, f"../{self._project}/{other}", _is_file_beside)
                rewriter.replace_bare(other, f"{self._project}/{other}")

    def _leads_to_a_theme(self, rewriter: "_Rewriter", mention: _Mention) -> bool:
        """`shop` in `shop/refunds`."""
        if not mention.after.startswith("/") or not _may_begin_ctx_path(mention):
            return False
        rest = mention.after[1:].lower()
        for theme in self._themes:
            if rest.startswith(theme.lower()) and self._is_full_name(rewriter, mention.extended(len(theme) + 1)):
                return True
        return False

    def _is_full_name(self, rewriter: "_Rewriter", mention: _Mention) -> bool:
        """`shop/refunds`, or a path to its file. A ctx is often named after a folder, which is not being renamed."""
        if not (_may_begin_ctx_path(mention) and _ends_path(mention.name, mention.after)):
            return False
        is_file = _is_markdown_suffix(mention.after)
        if mention.in_children_folder or (is_file and mention.in_a_path):
            return True
        path = mention.name
        if is_file:
            path += mention.after[: len(".md")]
        return not os.path.lexists(self._folder.repo.root / path) or rewriter.means_the_ctx(mention)

    @cached_property
    def _names(self) -> dict[Path, str]:
        return {Path(file): name for name, file in self._folder.files.items()}

    @cached_property
    def _themes(self) -> list[str]:
        return [child.partition("/")[2] for child in self._folder.children(self._project)]

    @cached_property
    def _is_only_one(self) -> bool:
        """Whether no other ctx goes by the same short name."""
        short_names = [fold(name.rpartition("/")[2]) for name in self._folder.files]
        return short_names.count(self._short_name) == 1

    @cached_property
    def _longer_names(self) -> list[str]:
        """The names that a word's end cannot tell from this one, such as `refunds対応` beside `refunds`."""
        known = set(self._folder.files)
        known.update(name.partition("/")[2] for name in self._folder.files)
        goes_on = Regex(f"{escape(self._short_name)}[^/]")
        return [name for name in known if not name.isascii() and goes_on.search(fold(name))]


class _Rewriter:
    """Collects the replacements in one document. The first to claim a stretch of text has it."""

    def __init__(self, document: Document, *, is_index: bool, is_own: bool, is_base_a_ctx: bool) -> None:
        self._document = document
        self._is_index = is_index
        self._is_own = is_own
        self._is_base_a_ctx = is_base_a_ctx
        self._replacements: list[tuple[int, int, str]] = []

    def keep(self, names: Collection[str]) -> None:
        if names:
            longest_first = sorted(names, key=len, reverse=True)
            for mention in _mentions(self._document.text, *longest_first):
                _mark(self._taken, (mention.start, mention.end))

    def replace(self, name: str, new: str, is_reference: Callable[[_Mention], bool]) -> None:
        for mention in _mentions(self._document.text, name):
            if not any(self._taken[mention.start : mention.end]) and is_reference(mention):
                _mark(self._taken, (mention.start, mention.end))
                self._replacements.append((mention.start, mention.end, new))

    def replace_bare(self, name: str, new: str) -> None:
        """A word by itself counts only where the text is naming a ctx."""
        self.replace(name, new, lambda mention: _stands_alone(mention) and self._names_a_ctx(mention))

    def means_the_ctx(self, mention: _Mention) -> bool:
        """For a full name that is also a path in the repository."""
        if (self._in_title(mention.start) and not self._is_index) or _IN_OUR_ENTRY.search(mention.before):
            return True
        if self._is_index and not (_COMMAND.search(mention.before) or _STARTS_AN_ITEM.search(mention.before)):
            return False
        return self._names_a_ctx(mention)

    def result(self) -> Document:
        text = self._document.text
        pieces = []
        position = 0
        for start, end, new in sorted(self._replacements):
            pieces += [text[position:start], new]
            position = end
        return Document("".join(pieces) + text[position:])

    def _names_a_ctx(self, mention: _Mention) -> bool:
        before = mention.before.removesuffix("\n")
        after = mention.after
        if _COMMAND.search(before):
            return True
        if after.startswith("](") and ")" in after:  # a link's text follows its target
            return any(self._taken[mention.end + len("](") : mention.end + after.index(")")])
        if self._in_keys_of_names[mention.start]:
            return True
        follows_a_word = before.endswith(" ") and is_word_character(before[-2:-1]) and not before[-2:-1].isdecimal()
        precedes_a_word = after.startswith(" ") and is_word_character(after[1:2])
        return self._in_list_of_names(mention.start) and not follows_a_word and not precedes_a_word

    def _in_list_of_names(self, offset: int) -> bool:
        if self._is_index or (self._is_own and self._in_title(offset)):
            return True
        return self._sub_contexts is not None and self._sub_contexts.start <= offset < self._sub_contexts.end

    def _in_title(self, offset: int) -> bool:
        title_start, title_end = self._document.title_span
        return title_start <= offset < title_end

    @cached_property
    def _sub_contexts(self) -> Section | None:
        return self._document.section(*SUB_CONTEXTS)

    @cached_property
    def _in_keys_of_names(self) -> bytearray:
        """For each character, whether it is in a key that holds only names."""
        marks = bytearray(len(self._document.text))
        if not self._is_index:
            _mark(marks, *self._document.key_spans("Parent ctx", "Base", "depends_on", "blocks"))
        return marks

    @cached_property
    def _taken(self) -> bytearray:
        """For each character, whether it is replaced already or must be left alone."""
        marks = bytearray(len(self._document.text))
        _mark(marks, *_foreign(self._document))
        if not self._is_base_a_ctx:
            _mark(marks, *self._document.key_spans("Base"))
        return marks


def _mark(marks: bytearray, *spans: Span) -> None:
    for start, end in spans:
        marks[start:end] = b"\1" * (end - start)


def _mentions(text: str, *names: str) -> Iterator[_Mention]:
    for match in Regex("(?i)" + "|".join(map(escape, names))).finditer(text):
        start, end = match.span()
        before = text[max(start - _BEFORE_CHARS, 0) : start]
        yield _Mention(start, end, match[0], before, text[end : end + _AFTER_CHARS])


def _foreign(document: Document) -> Iterator[Span]:
    """Where a name is a branch's, a source file's or part of a commit message."""
    yield from document.key_spans("Branch", "Paths")
    for start, end in document.key_spans("Plan"):
        if f"{CHILDREN}/" not in document.text[start:end]:
            yield start, end
    yield from _called_a_branch(document.text)
    for line in lines_with(document.text.replace("\r", "\n"), "<!--"):
        if MARK.search(line.text):
            yield line.start, line.end
    for rows in tables(document):
        for row in rows:
            yield from (row.cells[column] for column in ("branch", "paths") if column in row.cells)


def _called_a_branch(text: str) -> Iterator[Span]:
    """As in "on branch shop/refunds", but not in the command `ctx branch shop/refunds`."""
    position = 0
    for word in _mentions(text, "branch", "ブランチ"):
        ends_longer_word = word.name.isascii() and is_word_character(word.before[-1:])
        if word.start < position or ends_longer_word or word.before.lower().endswith("ctx "):
            continue
        name = _BRANCH_NAME.match(word.after)
        if name:
            position = word.end + name.end()
            if "\n" not in name[0]:
                yield word.start, position


def _is_parent_file(mention: _Mention) -> bool:
    """`shop` in `shop_resume.md`."""
    after = mention.after.lower()
    follows_a_dot = mention.before.endswith(".") and is_word_character(mention.before[-2:-1])
    if not mention.starts_word or follows_a_dot or not after.startswith("_resume"):
        return False
    rest = after.removeprefix("_resume")
    return _ends_word("_resume", rest) or _is_markdown_suffix(rest)


def _is_project_folder(mention: _Mention) -> bool:
    """`shop` in `projects/shop`."""
    return mention.in_children_folder and _ends_word(mention.name, mention.after)


def _is_file_beside(mention: _Mention) -> bool:
    """`refunds` in `refunds.md` or `./refunds.md`."""
    in_this_folder = mention.before.endswith("./") and not mention.before.endswith("../")
    return mention.starts_word and (in_this_folder or not mention.in_a_path) and _is_markdown_suffix(mention.after)


def _stands_alone(mention: _Mention) -> bool:
    if mention.in_a_path or mention.after.startswith("/"):
        return False
    return mention.starts_word and _ends_word(mention.name, mention.after)


def _may_begin_ctx_path(mention: _Mention) -> bool:
    """A ctx's name may follow our folders, but no other: `docs/shop/refunds.md` is some other file."""
    if mention.in_children_folder or mention.before.endswith("../"):
        return True
    return mention.starts_word and not mention.in_a_path


def _ends_path(name: str, after: str) -> bool:
    if _is_markdown_suffix(after):
        return not after[len(".md") :].startswith("/")
    return _ends_word(name, after) and not after.startswith("/")


def _is_markdown_suffix(after: str) -> bool:
    return after[: len(".md")].lower() == ".md" and _ends_word(".md", after[len(".md") :])


def _ends_word(name: str, after: str) -> bool:
    has_suffix = after.startswith(".") and _is_latin(after[1:2])
    return not has_suffix and not _continues(name[-1], after[:1])


def _continues(edge: str, neighbour: str) -> bool:
    """Japanese has no spaces, so a name in Latin letters ends where they do, and one in kanji at a particle."""
    if edge.isascii():
        return _is_latin(neighbour)
    is_hiragana = "ぁ" <= neighbour <= "ゖ"
    return neighbour == "-" or (is_word_character(neighbour) and not is_hiragana)


def _is_latin(character: str) -> bool:
    if character.isascii():
        return is_word_character(character) or character == "-"
    return "À" <= character <= "ɏ"
