"""The section of AGENTS.md that tells an agent when to consult. With no repository, it is in Codex's own file."""

from pathlib import Path

from crossreview_hooks.advisor import advisor_text, blocks
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.environment import codex_home

_BEGIN, _END = "<!-- crossreview advisor: begin -->", "<!-- crossreview advisor: end -->"
_LAST_LINE = Regex(rf"{_END}(?:\r?\n)?")


def has_guidance(repo_root: Path | None) -> bool:
    return blocks.holds(_named(repo_root), _BEGIN)


def with_guidance(text: str | None) -> str:
    block = f"{_BEGIN}\n## Second opinion\n\n{advisor_text('guidance')}{_END}\n"
    return text if text and _BEGIN in text else blocks.appended(text, block)


def remove_guidance(repo_root: Path | None) -> list[str]:
    if not has_guidance(repo_root):
        return []
    path = agents_file(repo_root)
    text = read_text(path, verbatim=True)
    last_line = _LAST_LINE.search(text, text.index(_BEGIN))
    if not last_line:
        return [f"Left {path} alone: the line `{_END}` is missing, so remove the guidance by hand"]
    start = text.rindex(_BEGIN, 0, last_line.start())
    blocks.store(path, blocks.without(text, start, last_line.end()))
    return [f"Removed the advisor's guidance from {path}"]


def agents_file(repo_root: Path | None) -> Path:
    path = _named(repo_root)
    if repo_root and not path.resolve().is_relative_to(repo_root.resolve()):
        raise UsageError(f"{path} is a link that leads out of the repository")
    return path


def _named(repo_root: Path | None) -> Path:
    return (repo_root or codex_home()) / "AGENTS.md"
