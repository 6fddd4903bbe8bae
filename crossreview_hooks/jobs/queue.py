"""The background queue of one worktree: a file whose time is that of the last commit, and whose lines are branches."""

import os
from pathlib import Path

from crossreview_hooks.change.git import Repo
from crossreview_hooks.files import private_dir
from crossreview_hooks.locks import is_locked, try_lock


class Queue:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self.marker = repo.git_dir / "crossreview-queued"  # the native hook touches it before Python starts
        self.folder = repo.git_dir / "crossreview-background"
        self.error: Path = self.folder / "error"  # the last failure that came before any report

    @property
    def busy(self) -> bool:
        return self.marker.exists() or is_locked(self.folder / "lock")

    def add(self, branch: str | None) -> None:
        with open(self.marker, "a", encoding="utf-8") as marker:
            marker.write(f"{branch or ''}\n")
        self.serve()

    def hurry(self) -> None:
        """End the quiet period now."""
        try:
            os.utime(self.marker, (0, 0))
        except FileNotFoundError:
            return
        self.serve()

    def serve(self) -> None:
        """Start the process that empties the queue, unless it is running."""
        from crossreview_hooks.jobs.board import detach

        if held := try_lock(private_dir(self.folder) / "lock"):
            with held:
                (self.folder / "pid").write_text(str(detach(self._repo, "background", self.folder, held=held).pid))

    def take_error(self) -> list[str]:
        """A notice of the last failure, given once."""
        try:
            message = self.error.read_text(encoding="utf-8")
        except FileNotFoundError:
            return []
        self.error.unlink(missing_ok=True)
        return [f"The last background review failed: {message}"]

    def take(self) -> list[str]:
        taken = self.folder / "taken"
        try:
            self.marker.replace(taken)
        except FileNotFoundError:
            return []
        return taken.read_text(encoding="utf-8").split()
