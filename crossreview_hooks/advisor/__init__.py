"""A second opinion, from a shell or from a coding agent."""

from pathlib import Path


def advisor_text(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
