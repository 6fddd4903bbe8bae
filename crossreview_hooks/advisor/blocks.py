"""Append a block to one of the user's files, and take it out again exactly. None stands for no file."""

from pathlib import Path

from crossreview_hooks.files import write_atomic


def holds(path: Path, mark: str) -> bool:
    """By bytes: a file that was never ours to edit must not stop an uninstall, whatever is in it."""
    return path.is_file() and mark.encode() in path.read_bytes()


def appended(text: str | None, block: str) -> str:
    """An existing file gets exactly one line break before the block, and a new one none. `without` relies on it."""
    if text is None:
        return block
    return text + f"\n{block}".replace("\n", "\r\n" if "\r\n" in text else "\n")


def without(text: str, start: int, end: int) -> str | None:
    """None if the file was made for the block and holds nothing else."""
    before = text[:start]
    after = text[end:]
    restored = before.removesuffix("\n").removesuffix("\r") if before.endswith("\n") else before
    if after and not restored.endswith("\n"):
        return before + after
    return restored + after if before else None


def store(path: Path, text: str | None) -> None:
    if text is None:
        path.resolve().unlink()
    else:
        write_atomic(path, text.encode())
