import gc
import io
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.commands.main import main
from crossreview_hooks.review import gather, pipeline
from tests.support import no_related
from tests.support.inline import Inline
from tests.support.memory import folder_in_memory
from tests.support.project import Project, scratch_env
from tests.support.standin import StandIn
from tests.support.warm import warm_server
from tests.support.warm_codex import WarmCodex


def pytest_configure(config):
    config.addinivalue_line("markers", "cold: every process does its own start-up, and Codex has never been used")
    config.addinivalue_line("markers", "related_code: search for it, though the file uses `no_related_code`")
    config.addinivalue_line("markers", "on_disk: Codex's sandbox must be able to see the test's files")
    config.addinivalue_line("markers", "slow: `make test` leaves it to `make test-slow`. CI runs both.")
    if memory := folder_in_memory():
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", memory)
    # A shell starts a background job with Ctrl-C ignored. Every command under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    # The vendors' SDKs take seconds to import. The first tests all go to one process, so only that one pays.
    items.sort(key=lambda item: item.path.name not in ("test_api.py", "test_contract.py"))


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the modules and tests


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 1  # tests wait for other processes a tenth of the time


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the settings and caches of whoever runs it."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def tmp_path(request, tmp_path):
    """Codex's sandbox hides the folder in memory, which would prove nothing about what else it hides."""
    if not request.node.get_closest_marker("on_disk"):
        yield tmp_path
        return
    with tempfile.TemporaryDirectory(prefix="pytest-") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def model():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="session")
def first_commit(tmp_path_factory):
    """Made once, since copying a repository is quicker than making one."""
    folder = tmp_path_factory.mktemp("first-commit")
    project = Project(folder / "repo", scratch_env(folder / "home"))
    project.root.mkdir()
    project.git("init", "-q")
    project.commit({"README.md": "# Shop\n"}, "Start")
    return project.root


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    with warm_server(scratch_env(tmp_path_factory.mktemp("warm-home"))) as variables:
        yield variables


@pytest.fixture(scope="session")
def warm_codex(tmp_path_factory):
    return WarmCodex(tmp_path_factory)


@pytest.fixture
def project(request, tmp_path, model, first_commit, warm, warm_codex):
    """A repository with one commit on main, whose user has real Codex pointed at `model`."""
    project = Project(tmp_path / "repo", scratch_env(tmp_path / "home"))
    shutil.copytree(first_commit, project.root)
    project.use_codex(model)
    if not request.node.get_closest_marker("cold"):
        project.env |= warm
        # Codex runs this long script twice a call, to name the system in its user agent. A file serves as well.
        (project.home / "bin/lsb_release").symlink_to(shutil.which("false"))
        if {"quick_codex", "inline"}.isdisjoint(request.fixturenames):
            warm_codex.give(project)
    yield project
    # Detached workers must not outlive their test.
    for pid_file in (project.root / ".git").glob("**/pid"):
        with suppress(OSError, ValueError):
            pid = int(pid_file.read_text())
            if b"crossreview" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGTERM)


@pytest.fixture
def quick_codex(request, project, warm_codex):
    """For a test in which the client is not the point."""
    script = project.use_quick_codex()
    if not request.node.get_closest_marker("cold"):
        warm_codex.give(project, quick=True)
    return script


@pytest.fixture
def repo(project, monkeypatch):
    """The project opened in this process, which takes on the scratch user's environment."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.root)
    return open_repo()


@pytest.fixture
def inline(repo, model):
    return Inline(repo, model)


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    """The real command line, run in the test's process to spare a start-up each time."""

    def run(*args, code=0):
        monkeypatch.setattr("sys.argv", ["crossreview", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == code, out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def inline_commands(inline, quick_codex, monkeypatch, capsys):
    """`project.crossreview`, `.json` and `.review` run in the test's process, with no worker.

    The reviewer is `inline`'s, and shows no progress. A hook that git starts still has a worker and the quick Codex.
    """

    def run(project, *args, env=None):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            patch.chdir(project.root)
            patch.setattr("sys.argv", ["crossreview", *map(str, args)])
            patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
            patch.setattr(pipeline, "replay", replay_or_review)
            main()
        result = subprocess.CompletedProcess(args, ended.value.code, *capsys.readouterr())
        result.output = result.stdout + result.stderr
        return result

    def replay_or_review(run):
        return replay(run) or pipeline.review(run, inline.reviewers)

    replay = pipeline.replay
    monkeypatch.setattr(Project, "crossreview", run)


@pytest.fixture
def no_related_code(request, project, monkeypatch):
    """Spares inline and warm reviews the search for it. Not for a test that something stays out of a prompt."""
    if request.node.get_closest_marker("related_code"):
        return
    monkeypatch.setattr(gather, "gather_related", no_related.gather_nothing)
    monkeypatch.setenv(no_related.VARIABLE, "1")
    project.env[no_related.VARIABLE] = "1"


@pytest.fixture(scope="session")
def saved_states():
    return {}


@pytest.fixture
def once(project, model, tmp_path, tmp_path_factory, saved_states):
    """`once(build, *arguments)` makes a starting state in the first test that asks for it, and copies it for the rest.

    The state is the test's folder, the model's requests and the result. It is not the model's script.
    Every test must call it from the same state, and `build` must leave nothing running.
    """

    def build_or_copy(build, *arguments):
        key = (build.__code__, repr(arguments))
        if key not in saved_states:
            result = build(*arguments)
            folder = tmp_path_factory.mktemp("saved")
            # The user's tools and Codex's settings belong to each test.
            shutil.copytree(tmp_path, folder, ignore=shutil.ignore_patterns("bin", "config.toml"), dirs_exist_ok=True)
            saved_states[key] = (folder, tmp_path, list(model.requests), result)
            return result

        folder, first_path, requests, result = saved_states[key]
        working_directory = Path.cwd()
        for path in tmp_path.iterdir():
            if path != project.home:
                shutil.rmtree(path)
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
        os.chdir(working_directory)  # which may have been replaced
        for config in tmp_path.glob("*/.git/config"):  # which has the remote's address
            config.write_text(config.read_text().replace(str(first_path), str(tmp_path)))
        model.requests[:] = requests
        return result

    return build_or_copy
