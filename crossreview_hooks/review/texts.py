"""The prompt files."""

from functools import cache
from pathlib import Path

from crossreview_hooks.text import digest

_PROMPTS = Path(__file__).parent / "prompts"


@cache
def prompt_text(name: str) -> str:
    return (_PROMPTS / f"{name}.txt").read_text(encoding="utf-8").strip()


@cache
def prompt_version() -> str:
    return digest(*(prompt_text(path.stem) for path in sorted(_PROMPTS.glob("*.txt"))))
