"""Files that a coding agent obeys. In the snapshot they would let a repository instruct its own reviewer."""

import re
import unicodedata

# Any part of a path, so that a directory or a link of the name goes too.
_STEERING = re.compile(
    r"""/(?:
        (?:agents?|claude|gemini|qwen|crush|warp)(?:\.(?:override|local))?\.md | copilot-instructions\.md
      | \.(?:codex|agents?|claude|claude-plugin|codex-plugin|gemini|qwen|windsurf|roo|kiro|junie|continue|opencode)
      | \.(?:cursor|aider|cline|windsurf|gemini)[^/]* | \.(?:mcp|claude)\.json | opencode\.jsonc? | \.vscode/mcp\.json
      | \.github/(?:instructions|prompts|agents|skills|chatmodes|hooks)
      | \.(?:rg|fd)?ignore    # would hide files from the reviewer's searches
      | \.git
    )(?:/|$)""",
    re.VERBOSE,
)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def steers_reviewer(path: str) -> bool:
    if not path.isascii():
        path = _IGNORED_BY_MACOS.sub("", unicodedata.normalize("NFKC", path))
    return bool(_STEERING.search(f"/{path.casefold()}"))
