"""The real client programs that the tests drive. `make test` installs npm's into .tools when npm is present."""

import shutil
from pathlib import Path

import pytest

NPM_BIN = Path(__file__).parents[2] / ".tools/node_modules/.bin"


def npm_client(name):
    """The path of `codex` or `claude`. The test is skipped when it is not installed."""
    if not (NPM_BIN / name).exists():
        pytest.skip(f"npm's {name} is not in .tools; `make test` installs it when npm is present")
    return NPM_BIN / name


def node_directory():
    """npm's Codex starts through node, which a scratch PATH may lack."""
    if not (node := shutil.which("node")):
        pytest.skip("node is not installed")
    return Path(node).parent
