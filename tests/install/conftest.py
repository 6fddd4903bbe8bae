import pytest

from crossreview_hooks.text import digest


@pytest.fixture
def scan_only(project):
    """A remote, and no model: where a test is about reaching the hook, the secret scan gives the verdict."""
    project.env["CROSSREVIEW_REVIEWER"] = "none"
    project.add_remote()


@pytest.fixture
def leak():
    return {"keys.py": f'token = "ghp_{digest("made up")[:36]}"\n'}


@pytest.fixture
def script():
    def write(path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o750)
        return path

    return write
