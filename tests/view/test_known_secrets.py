"""A value that is a secret anywhere in a change is masked everywhere in its review."""

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.config.model import Settings
from crossreview_hooks.view import search, view
from crossreview_hooks.view.tools import Toolbox
from tests.support.samples import fake_token
from tests.support.standin import finding, reply

PASSWORD = "Sunny" + "day42!"
NAMED = f'db_password = "{PASSWORD}"\n'
BARE = f'go("{PASSWORD}")\n'


def tools_on_staged(repo):
    return Toolbox(view.view_of(repo, scopes.staged(repo), Settings()), lambda _: None)


def test_it_is_not_sent_printed_or_stored(project, model):
    project.commit({"link.py": f'def open_link(host):\n    return dial(host, "{PASSWORD}")\n'})
    caller = f'from link import open_link\nopen_link("db")\n{BARE}'
    project.stage({"a.py": NAMED, "b.py": caller, "c.py": f'go("{fake_token()}", "{PASSWORD}")\n'})
    model.script(reply(finding("b.py", 'open_link("db")')))
    result = project.crossreview("review", "--staged", "--focus", f"is {PASSWORD} safe")
    sent = model.requests[0].prompt
    assert '+go("[MASKED:' in sent and 'dial(host, "[MASKED:' in sent
    assert "b.py:2" in result.output and "c.py:1" in result.output
    assert PASSWORD not in model.requests[0].text + result.output
    for file in (project.root / ".git/crossreview").rglob("*"):
        assert file.is_dir() or PASSWORD.encode() not in file.read_bytes(), file


@pytest.mark.parametrize("source", ["removed", "credential file", "untracked", "commit on the way"])
def test_wherever_the_change_holds_it(project, cli, source):
    scope = ["--staged"]
    if source == "removed":
        project.commit({"a.py": NAMED})
        project.stage({"a.py": "db_password = load()\n"})
    elif source == "credential file":
        project.stage({".env": f"DB_PASSWORD={PASSWORD}\n"})
    elif source == "untracked":
        project.write({".env": f"DB_PASSWORD={PASSWORD}\n"})
        scope = ["--worktree"]
    else:
        project.git("switch", "-qc", "work")
        project.commit({"a.py": NAMED})
        project.commit({"a.py": None})
        scope = ["--branch", "--uncommitted"]
    project.stage({"b.py": BARE})
    prompt = cli("review", *scope, "--show-prompt").out
    assert '+go("[MASKED:' in prompt and PASSWORD not in prompt


@pytest.mark.parametrize("batch", [100, 1])
def test_the_tools_neither_show_it_nor_confirm_a_guess(project, repo, monkeypatch, batch):
    monkeypatch.setattr(view, "_BATCH", batch)
    monkeypatch.setattr(search, "_SHORTEST_PADDED_SECONDS", 0.001)
    project.commit({"old.py": BARE, "wide.txt": BARE.encode("utf-16")})
    project.stage({"a.py": NAMED})
    tools = tools_on_staged(repo)
    mask = tools.use("read", {"path": "a.py"}).text.split('"')[1]
    for path in ("old.py", "wide.txt"):
        assert f'go("{mask}")' in tools.use("read", {"path": path, "version": "before"}).text
    assert tools.use("search", {"pattern": PASSWORD[:5]}).text == "No line matches."


def test_common_words_stay_and_a_weak_password_is_masked_only_where_it_stands_alone(project, repo):
    weak, word = "hunter" + "2", "sun" + "shine"
    kept = f'run("postgres", "string", {word}, {weak}0)'
    project.commit({"old.py": f'{kept}\ngo("{weak}", "{word}")\n'})
    named = {"db_password": "postgres", "token": "string", "password": weak, "admin_password": word}
    project.stage({"a.py": "".join(f'{name} = "{value}"\n' for name, value in named.items())})
    shown = tools_on_staged(repo).use("read", {"path": "old.py"}).text
    assert kept in shown and shown.count("[MASKED:") == 2


def test_hundreds_of_them_in_an_untracked_file(project, quick_codex, model):
    passwords = [f"{PASSWORD}{number}x" for number in range(400)]
    project.write({".env": "".join(f"DB{number}_PASSWORD={value}\n" for number, value in enumerate(passwords))})
    project.write({"b.py": "".join(f'go("{value}")\n' for value in passwords)})
    model.script(reply())
    result = project.crossreview("review", "--worktree")
    assert model.requests[0].prompt.count('+go("[MASKED:') == len(passwords)
    assert PASSWORD not in result.output
