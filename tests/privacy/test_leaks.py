import os
import re
import sys

import pytest

from crossreview_hooks.change.repo import open_repo
from tests.privacy.fakes import chars, private_key, token

LINE = f'client = Client("{token()}")\n'
FILLER = "".join(f"step_{number}()\n" for number in range(30))


def places(found):
    return [(finding.path, finding.line, finding.commit) for finding in found.findings]


def test_an_added_secret_is_one_masked_blocking_finding(project, leaks):
    project.stage({"shop.py": "import os\n" + LINE + LINE})
    (finding,) = leaks().findings
    assert (finding.gate, finding.severity, finding.blocking, finding.line) == ("secrets", "critical", True, 2)
    assert re.fullmatch(r'client = Client\("\[MASKED:\w{4}\]"\)', finding.quote)
    assert re.fullmatch("[0-9a-f]{6}", finding.id)
    assert token() not in repr(finding)


def test_no_kind_of_file_is_spared(project, leaks):
    files = {"README.md": LINE, "vendor/a.js": LINE, "private/a": LINE, ".env": LINE, "id_rsa": private_key()}
    project.stage(files | {"wide.txt": LINE.encode("utf-16")})
    found = leaks(exclude=("vendor/",), withhold=("private/",))
    assert [finding.path for finding in found.findings] == sorted([*files, "wide.txt"])


@pytest.mark.parametrize(
    "edit",
    [
        {"a.py": FILLER + LINE.replace("client", "other")},
        {"a.py": None, "b.py": LINE + FILLER},
        {"a.py": None, "b.py": FILLER + LINE + "more()\n"},
        {"a.py": FILLER, "b.py": LINE},
        {"a.py": FILLER},
    ],
)
def test_a_secret_that_is_moved_renamed_or_removed_is_not_added(project, leaks, edit):
    base = project.commit({"a.py": LINE + FILLER})
    project.commit(edit)
    assert places(leaks(base)) == []


def test_a_copy_or_a_new_value_is_added(project, leaks):
    base = project.commit({"a.py": LINE, "c.py": LINE})
    project.stage({"a.py": LINE + FILLER, "b.py": LINE})
    assert places(leaks(base)) == [("b.py", 1, None)]
    project.stage({"b.py": "", "c.py": LINE.replace(token(), token(1))})
    assert places(leaks(base)) == [("c.py", 1, None)]


def test_a_secret_added_and_then_removed_names_its_commit(project, leaks):
    commit = project.commit({"a.py": LINE})
    project.commit({"a.py": None})
    for _ in range(2):
        (finding,) = leaks().findings
        assert (finding.commit, finding.anchor) == (commit, "removed")
        assert f"Rewrite commit {commit[:10]}" in finding.fix
        assert "rotate" in finding.fix


def test_a_secret_that_stays_is_reported_where_it_is_now(project, leaks):
    commit = project.commit({"a.py": LINE + FILLER})
    project.commit({"a.py": None, "b.py": "import os\n" + LINE + FILLER})
    assert places(leaks()) == [("b.py", 2, commit)]


def test_removing_and_restoring_the_bases_secret_adds_nothing(project, leaks):
    base = project.commit({"a.py": LINE})
    project.commit({"a.py": ""})
    project.commit({"a.py": LINE})
    assert places(leaks(base)) == []


def test_an_allow_comment_in_a_later_commit_clears_the_false_alarm(project, leaks):
    project.commit({"a.py": LINE})
    project.commit({"a.py": LINE.rstrip() + "  # gitleaks:allow\n"})
    assert places(leaks()) == []


@pytest.mark.parametrize("secret", [token(), "npm_" + chars(36)])
def test_a_commit_message_is_scanned(project, leaks, secret):
    commit = project.commit({"a.py": FILLER}, f"Log in\n\nTried with {secret}")
    assert places(leaks()) == [("(commit message)", 3, commit)]


def test_a_merge_answers_for_its_own_lines_only(project, leaks):
    base = project.commit({"a.py": FILLER})
    project.commit({"a.py": LINE + FILLER, "theirs.py": LINE})
    project.git("checkout", "-q", "-b", "feature", base)
    project.commit({"a.py": FILLER + "ours()\n"})
    project.git("merge", "-q", "main")
    assert places(leaks(base, ["main"])) == []

    project.stage({"a.py": LINE + FILLER + LINE.replace(token(), token(1))})
    project.git("commit", "-q", "--amend", "--no-edit")
    assert places(leaks(base, ["main"])) == [("a.py", 32, project.git("rev-parse", "HEAD"))]


@pytest.mark.parametrize("values", [(token(), token(1)), ("Wint" + "er2031!", "Summ" + "er2031!")])
def test_an_id_follows_the_secret_across_lines_commits_and_machines(project, leaks, monkeypatch, tmp_path, values):
    project.stage({"a.py": f'password = "{values[0]}"\n'})
    (first,) = leaks().findings
    project.commit({"a.py": f"{FILLER}    password = '{values[0]}'\n"})
    monkeypatch.setenv("HOME", str(tmp_path / "teammate"))
    assert [finding.id for finding in leaks().findings] == [first.id]
    project.stage({"a.py": f'password = "{values[1]}"\n'})
    assert len({finding.id for finding in leaks().findings}) == 2


def test_a_file_full_of_secrets_gives_a_short_list_that_covers_them_all(project, leaks):
    project.stage({"a.txt": "".join(f"{token(seed)}\n" for seed in range(100))})
    findings = leaks().findings
    assert (len(findings), findings[-1].title) == (26, "Hard-coded GitHub token and 74 more secrets")
    project.stage({"a.txt": "".join(f"{token(seed)}\n" for seed in range(101))})
    assert leaks().findings[-1].id != findings[-1].id


def test_keys_among_fixtures_are_a_few_notes(project, leaks):
    project.commit({f"tests/keys/{number}.pem": private_key(number) for number in range(10)})
    found = leaks()
    assert found.findings == ()
    assert [(note.blocking, note.severity) for note in found.notes] == [(False, "low")] * 3
    assert "10 files" in found.notices[0]


def test_a_quote_holds_no_other_secret_of_its_line(project, leaks):
    project.stage({"a.py": f'Client("{chars(30)}", "{token()}", "{chars(30, 1)}")\n'})
    (finding,) = leaks().findings
    assert re.sub(r"\[MASKED:\w{4}\]", "§", finding.quote) == 'Client("§", "§", "§")'


@pytest.mark.parametrize(
    ("text", "released_id"),
    [
        (LINE, "c086da"),
        (private_key(), "b9775a"),
        ('db_password = "Wint' + 'er2031!go"\n', "6979ed"),
        (f"password: {chars(14)}\n", "aa1965"),
        (f'url = "postgres://shop:{chars(24)}@db.shop.io/shop"\n', "4957b3"),
    ],
    ids=range(5),
)
def test_ids_are_those_that_users_have_dismissed(project, leaks, text, released_id):
    project.stage({"a.py": text})
    assert [finding.id for finding in leaks().findings] == [released_id]


def test_oversize_files_are_listed_and_text_is_told_from_binary(project, leaks, monkeypatch):
    monkeypatch.setattr("crossreview_hooks.privacy.contents._WINDOW", 1000)
    monkeypatch.setattr("crossreview_hooks.privacy.contents.LARGEST_SCANNED", 1000)
    project.commit({"a.bin": b"\0" * 3000})
    for _ in range(2):
        assert leaks(max_file_kb=2).unscanned == {"a.bin": "it is 3 kB, and the scan reads up to 2 kB"}
    project.stage({"a.txt": "x" * 3000, "b.py": FILLER})
    assert leaks(max_file_kb=2).oversize_text == {"a.txt"}
    assert leaks(max_file_kb=3).unscanned == {}


def test_a_clean_replay_runs_no_git_and_loads_no_scanner(project, leaks):
    base = project.commit({"a.py": LINE})
    project.commit({"b.py": FILLER})
    leaks(base)
    project.git("commit", "-q", "--amend", "-m", "Another message")
    script = f"""if True:
        import sys
        from crossreview_hooks.change import diff, records, repo as git
        from crossreview_hooks.privacy.leaks import Settings, find_leaks
        repo = git.open_repo()
        change = records.Change(scope="push", label="", base="{base}", head="HEAD", commits=(sys.argv[1],))
        files = diff.changed_files(repo, change.base, change.head)
        find_leaks(repo, change, files, Settings())
        git.Repo.git = git.start_git = None
        print(find_leaks(repo, change, files, Settings()).findings, "kingfisher_sdk" in sys.modules)
    """
    assert project.run(sys.executable, "-c", script, project.git("rev-parse", "HEAD")).output == "() False\n"


@pytest.mark.parametrize("damage", ["garbage", "truncated", "unwritable"])
def test_a_broken_cache_costs_no_finding(project, repo, leaks, damage):
    project.commit({"a.py": LINE})
    expected = leaks()
    (cache,) = (repo.state_dir / "scans").iterdir()
    if damage == "unwritable":
        cache.unlink()
        cache.parent.rmdir()
        cache.parent.touch()
    else:
        cache.write_bytes(os.urandom(9000) if damage == "garbage" else cache.read_bytes()[:4100])
    assert leaks() == leaks() == expected


def test_state_files_are_private_and_hold_no_secret(project, leaks):
    project.commit({"a.py": LINE})
    leaks()
    (cache,) = (open_repo().state_dir / "scans").iterdir()
    assert token()[4:].encode() not in cache.read_bytes()
    assert cache.stat().st_mode & 0o077 == 0


def test_a_token_in_a_new_files_name_blocks_even_once_the_file_is_gone(project, leaks):
    commit = project.commit({f"out/{token()}": "", f"build/{chars(32)}.js": ""})
    assert places(leaks()) == [("(file name)", 1, commit)]
    project.commit({f"out/{token()}": None, f"moved/{token()}": ""})
    assert places(leaks(commit)) == []
    project.commit({f"moved/{token()}": None})
    for _ in range(2):
        found = leaks()
        assert places(found) == [("(file name)", 1, commit)] and token() not in repr(found)
