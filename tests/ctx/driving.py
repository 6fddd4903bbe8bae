"""The real command line, run in the test's process to spare a start-up each time."""

from types import SimpleNamespace

import pytest

from crossreview_hooks.commands.main import main

CTX = ".claude/ctx"


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    def run(*args, code=0):
        monkeypatch.setattr("sys.argv", ["crossreview", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == code, out + err
        return SimpleNamespace(out=out, err=err)

    return run


def child(name):
    return f"{CTX}/projects/{name}.md"


def read(project, path):
    return (project.root / path).read_bytes().decode()


def everything(project):
    """Each file outside .git, with its content."""
    files = (file for file in project.root.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(project.root).as_posix(): file.read_bytes() for file in files}
