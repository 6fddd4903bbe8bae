"""Locks, processes and special files: all that differs by platform."""

import sys


def unsupported_platform() -> str | None:
    """Why crossreview cannot run here. Ask before importing this package's modules, which need a POSIX system."""
    if sys.platform == "win32":
        return "it does not run on Windows itself. Install and run it in WSL."
    return None
