"""Which paths a rule file speaks of: those in its folder, narrowed by the globs in its front matter.

Cursor's front matter is not YAML (`globs: *.ts, *.tsx`), so the few keys that matter are read line by line.
"""

import posixpath
from typing import NamedTuple

from crossreview_hooks.patterns import pattern_fault
from crossreview_hooks.regex import Regex

_NESTING_NAMES = ("AGENTS.md", "CLAUDE.md", "REVIEW.md", ".cursorrules")
_TOOLS_FOLDERS = (".cursor", ".claude", ".github")
_GLOB_KEYS = ("globs", "applyto", "paths")  # Cursor's, Copilot's and Claude Code's
_ONLY_WHEN_ASKED = (".mdc", ".instructions.md")  # with front matter, these apply only where that says
_FRONT_MATTER = Regex(r"(?s)\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)")
_GLOB = Regex(r"(?:\{[^{}]*\}|[^,])+")  # up to a comma that is not between braces
_BRACES = Regex(r"\{([^{}]*)\}")
_MOST_GLOBS = 200
_LONGEST_GLOB = 500


class RuleText(NamedTuple):
    keys: dict[str, str]  # of its front matter, in lower case. The items of a list are joined by commas.
    body: str


def parse_rule(text: str) -> RuleText:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return RuleText({}, text.strip())
    values: dict[str, list[str]] = {}
    items: list[str] = []
    for line in (front_matter[1] or "").split("\n"):
        line = f" {line}".partition(" #")[0][1:]
        if line[:1].isalpha():
            key, _, value = line.partition(":")
            items = values[key.strip().lower()] = [value.strip()]
        else:
            items.append(line.strip().removeprefix("- "))
    keys = {key: ",".join(filter(None, items)) for key, items in values.items()}
    return RuleText(keys, text[front_matter.end() :].strip())


def folder_governed_by(path: str) -> str:
    """With a slash at its end. A file that the team named itself, such as docs/style.md, governs the root: ""."""
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders):
        if folder in _TOOLS_FOLDERS:
            return posixpath.join(*folders[:depth], "")
    if name in _NESTING_NAMES:
        return posixpath.join(*folders, "")
    return ""


def globs_of(path: str, keys: dict[str, str]) -> tuple[str, ...] | None:
    """As gitignore patterns. Empty for a rule that always applies, and None for one that a review never uses."""
    if "code-review" in keys.get("excludeagent", ""):
        return None
    if keys.get("alwaysapply", "").strip("'\"").lower() == "true":
        return ()
    globs = _listed(",".join(keys.get(key, "") for key in _GLOB_KEYS))
    if globs:
        return tuple(glob for glob in globs if not pattern_fault((glob,))) or None
    if keys and (path.endswith(_ONLY_WHEN_ASKED) or "alwaysapply" in keys):
        return None
    return ()


def _listed(value: str) -> list[str]:
    """From `a, b`, `"a,b"` or `["a", "b"]`."""
    value = value.strip(", ")
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    globs = []
    for item in _GLOB.findall(value)[:_MOST_GLOBS]:
        glob = item.strip().strip("'\"").strip()
        if glob and glob not in ("null", "~"):
            globs += _without_braces(glob)
    return globs[:_MOST_GLOBS]


def _without_braces(glob: str) -> list[str]:
    """`*.{ts,tsx}` is `*.ts` and `*.tsx`."""
    first, *rest = _BRACES.split(glob[:_LONGEST_GLOB])
    globs = [first]
    for choices, following in zip(rest[::2], rest[1::2], strict=True):
        options = choices.split(",")[:_MOST_GLOBS]
        globs = [start + option.strip() + following for start in globs for option in options][:_MOST_GLOBS]
    return globs
