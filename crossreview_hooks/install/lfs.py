"""Git LFS uploads from the pre-push hook, and installs its own only where it finds none. So ours has to upload."""

from pathlib import Path

from crossreview_hooks.files import write_atomic
from crossreview_hooks.install.script import content

_UPLOAD = 'git lfs pre-push "$@"'
_IS_INSTALLED = "command -v git-lfs "


def is_upload_hook(path: Path) -> bool:
    """Whether this is the hook that Git LFS writes, with nothing added."""
    lines = content(path).strip().splitlines()
    return [line for line in lines if not line.startswith(_IS_INSTALLED)] == ["#!/bin/sh", _UPLOAD]


def may_upload(path: Path) -> bool:
    """Whether a hook's text calls Git LFS."""
    return "lfs pre-push" in content(path)


def write_upload_hook(path: Path) -> None:
    """Git LFS takes this text for an earlier version of its own hook, and updates it."""
    write_atomic(path, f"#!/bin/sh\n{_UPLOAD}\n".encode(), mode=0o755)
