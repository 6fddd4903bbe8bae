import sys
import tomllib

import pytest

from crossreview_hooks.errors import UsageError
from crossreview_hooks.install.advisor import install_advisor, uninstall_advisor


@pytest.fixture
def config(project, repo):
    return project.home / ".codex/config.toml"


@pytest.fixture
def agents(repo):
    return repo.root / "AGENTS.md"


def servers(config):
    return tomllib.loads(config.read_text(encoding="utf-8-sig")).get("mcp_servers", {})


def contents(*paths):
    return [path.read_bytes() if path.exists() else None for path in paths]


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b'# mine\nmodel = "m"',
        b'\xef\xbb\xbfmodel = "m"\r\n\r\n[mcp_servers.other]\r\ncommand = "x"  # kept\r\n',
        b'[mcp_servers]\nother = {command = "x"}\n\n[tui]\nanimations = false\n\n\n',
    ],
)
def test_install_adds_once_and_uninstall_restores_every_byte(repo, config, agents, original):
    config.unlink()
    if original is not None:
        config.write_bytes(original)
        agents.write_bytes(original)
    assert len(install_advisor(repo.root)) == 2
    entry = servers(config)["crossreview"]
    assert (entry["command"], entry["tool_timeout_sec"]) == (sys.executable, 3600)
    assert "consult_advisor" in agents.read_text()
    installed = contents(config, agents)
    assert all(text.startswith(original or b"") for text in installed)

    install_advisor(repo.root)
    assert contents(config, agents) == installed
    assert len(uninstall_advisor(repo.root)) == 2
    assert contents(config, agents) == [original, original]
    assert uninstall_advisor(repo.root) == []


def test_later_edits_survive_an_uninstall(repo, config, agents):
    agents.write_text("# Rules")
    install_advisor(repo.root)
    agents.write_text(agents.read_text() + "Be brief.\n")
    added = '\n[mcp_servers.crossreview.env]\nA = "1"\n\n[mcp_servers.other]\ncommand = "x" # mine\n'
    config.write_text(config.read_text() + added)
    uninstall_advisor(repo.root)
    assert agents.read_text() == "# Rules\nBe brief.\n"
    assert servers(config) == {"other": {"command": "x"}}
    assert "# mine" in config.read_text()
    assert "crossreview" not in config.read_text()


def test_the_users_own_entry_is_neither_replaced_nor_removed(repo, config):
    config.write_text(mine := '[mcp_servers.crossreview]\ncommand = "mine"\n')
    assert "left as it is" in install_advisor(repo.root)[0]
    uninstall_advisor(repo.root)
    assert config.read_text() == mine


@pytest.mark.parametrize("python", ["/gone/python", "/bin/sh"])
def test_an_entry_of_another_installation_is_pointed_at_this_one_with_its_edits(repo, config, python):
    install_advisor(repo.root)
    working = config.read_text().replace("startup_timeout_sec = 30", "startup_timeout_sec = 90")
    config.write_text(working.replace(sys.executable, python))
    install_advisor(repo.root)
    assert config.read_text() == working


def test_the_key_variables_of_the_users_providers_are_forwarded(repo, config):
    config.with_name("advisor.toml").write_text('[providers.router]\napi_key_env = "ROUTER_KEY"\n')
    install_advisor(repo.root)
    assert "ROUTER_KEY" in servers(config)["crossreview"]["env_vars"]


def test_without_a_repository_the_guidance_is_codexs_own(config):
    install_advisor(None)
    assert "consult_advisor" in config.with_name("AGENTS.md").read_text()
    uninstall_advisor(None)
    assert not config.with_name("AGENTS.md").exists()


@pytest.mark.parametrize(
    ("config_text", "agents_text", "cause"),
    [
        (b"model = ", b"", "config.toml"),
        (b'mcp_servers = {other = {command = "x"}}', b"", "inline"),
        (b"", "# Rules".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_changes_nothing(repo, config, agents, config_text, agents_text, cause):
    config.write_bytes(config_text)
    agents.write_bytes(agents_text)
    with pytest.raises(UsageError, match=cause):
        install_advisor(repo.root)
    assert uninstall_advisor(repo.root) == []
    assert contents(config, agents) == [config_text, agents_text]


def test_a_link_out_of_the_repository_is_not_written_through(project, repo, agents):
    agents.symlink_to(project.home / ".profile")
    with pytest.raises(UsageError, match="leads out"):
        install_advisor(repo.root)
    assert not (project.home / ".profile").exists()


def test_the_registration_goes_with_the_last_place_that_installed_it(project, config, cli, monkeypatch, tmp_path):
    def registered_after(place, *args):
        monkeypatch.chdir(tmp_path / place)
        cli(*args)
        return "crossreview" in servers(config)

    for name in ("a", "b", "never"):
        project.git("init", "-q", tmp_path / name)
    (tmp_path / "plain").mkdir()
    for places in (["a", "b", "plain"], ["plain", "a"]):
        assert all(registered_after(place, "install", "--advisor") for place in places)
        assert all(registered_after(place, "uninstall") for place in ["never", *places[:-1]])
        assert not registered_after(places[-1], "uninstall")
    assert not [
        *tmp_path.glob("*/.git/crossreview-hooks"),
        *tmp_path.rglob("AGENTS.md"),
        *config.parent.glob(".cross*"),
    ]
    assert registered_after("a", "install", "--advisor") and not registered_after("never", "uninstall", "--advisor")
