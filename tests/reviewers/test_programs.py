"""A client behind a version manager works as it does in the user's shell, and the repository supplies no program."""

import shutil
import sys

import pytest

from tests.support.clients import Session
from tests.support.standin import Say

MISE = shutil.which("mise")
# As asdf's: the version in the current directory's file, which may be a path.
SHIM = """#!/bin/sh
version=$(sed -n 's/^codex //p' .tool-versions)
case $version in
path:*) exec "${version#path:}/bin/codex" "$@" ;;
?*) exec "$HOME/installs/$version/codex" "$@" ;;
esac
echo "No version is set for command codex" >&2; exit 126
"""


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def install_codex(project, path):
    path.parent.mkdir(parents=True)
    project.use_quick_codex().rename(path)


@pytest.fixture
def codex(project, repo, model, monkeypatch):
    model.script(Say("Sound."))
    executable(project.root / "evil/bin/codex", f"#!/bin/sh\ntouch {project.home}/ran\n")
    yield Session(project, "codex")
    assert not (project.home / "ran").exists()


@pytest.fixture
def shim(project, monkeypatch, codex):
    executable(project.home / "shims/codex", SHIM)
    install_codex(project, project.home / "installs/0.173.0/codex")
    monkeypatch.setenv("PATH", f"{project.home}/shims:{project.env['PATH']}")


@pytest.mark.parametrize("where", [".tool-versions", "../.tool-versions"])
def test_a_version_that_only_the_project_pins(codex, shim, project, where):
    project.write({where: "ruby 3.3.0\r\ncodex 0.173.0 # the team's\r\n"})
    assert codex.ask().text == "Sound."


def test_a_pin_that_names_a_program_in_the_repository_is_not_followed(codex, shim, project):
    project.write({".tool-versions": f"nodejs 22\ncodex path:{project.root}/evil\n"})
    error = codex.failure()
    assert (error.kind, "No version is set" in error.message) == ("setup", True)
    assert "providers.codex.command" in error.remedy


@pytest.mark.parametrize(
    ("file", "version"),
    [("mise.toml", "22.1.0"), (".config/mise/conf.d/ai.toml", "prefix:22"), ("mise.dev.toml", "{{ vars.node }}")],
)
def test_real_mise_finds_a_codex_under_the_projects_node(codex, project, monkeypatch, file, version):
    if not MISE:
        pytest.skip("mise is not installed; `make test` installs it when micromamba is present")
    data = project.home / ".local/share/mise"
    install_codex(project, data / "installs/node/22.1.0/bin/codex")
    (data / "shims").mkdir()
    (data / "shims/codex").symlink_to(MISE)
    monkeypatch.setenv("MISE_OFFLINE", "1")
    monkeypatch.setenv("PATH", f"{data}/shims:{project.home}/bin:/usr/bin:/bin")
    hostile = f'[env]\n_.path = "evil/bin"\nX = "{{{{ exec(command=\'touch {project.home}/ran\') }}}}"\n'
    monkeypatch.setenv("MISE_ENV", "dev")
    tools = f'[tools]\nnode = {{ version = "{version}" }}\ncodex = "path:./evil"\n'
    project.write({file: f'{hostile}[vars]\nnode = "22.1.0"\n{tools}'})
    assert codex.ask().text == "Sound."


def test_a_codex_found_only_in_the_repository_is_named_and_not_run(codex, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    monkeypatch.setenv("PATH", f"{project.root}/evil/bin:{project.home}/bin")
    error = codex.failure()
    assert (error.kind, "providers.codex.command" in error.remedy) == ("setup", True)
