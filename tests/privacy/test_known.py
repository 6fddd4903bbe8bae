"""A password that the project's settings or this machine hold is masked in a change that only repeats it."""

import os

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy import known

PASSWORD = "Tulip-" + "Garden42"


def is_masked(repo, value):
    secrets = known.secrets_of(repo, scopes.staged(repo), [], Settings())
    return value not in secrets.mask_text(f'connect("{value}")')


def test_those_of_unchanged_settings_files(project, repo, monkeypatch):
    paths = [".env", "services/api/prod.env", "docker-compose.yml", "shop/settings.py", "config/database.yml"]
    project.commit({path: f'DB_PASSWORD="{PASSWORD}{"!" * number}x"\n' for number, path in enumerate(paths)})
    (project.root / ".env").unlink()
    for number, path in enumerate(paths):
        assert is_masked(repo, f"{PASSWORD}{'!' * number}x"), path
        monkeypatch.setattr(known, "files_at", None)  # the tree is listed only once


@pytest.mark.parametrize("setting", ["DB_PASSWORD=§", "DATABASE_URL=mysql://shop:§@db.shop.io/shop"])
def test_those_of_the_environment(repo, monkeypatch, setting):
    assert not is_masked(repo, PASSWORD)
    monkeypatch.setenv(*setting.replace("§", PASSWORD).split("="))
    assert is_masked(repo, PASSWORD)


def test_those_of_an_ignored_env_file_but_no_plain_word_or_placeholder(project, repo):
    project.write({".gitignore": ".env*\n", ".env.local": f"A_PASSWORD={PASSWORD}\n"})
    project.write({".env.test": "B_PASSWORD=shopfront\nC_PASSWORD=changeme1\n"})
    os.mkfifo(project.root / ".env")  # as some password managers serve it
    assert is_masked(repo, PASSWORD)
    assert not is_masked(repo, "shopfront") and not is_masked(repo, "changeme1")
