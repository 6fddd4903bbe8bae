import gzip
import os
import random
import re
import shutil

import pytest

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import edit_tree, write_blob
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.privacy import scan
from crossreview_hooks.privacy.snapshot import masked_snapshot
from crossreview_hooks.settings.model import Settings
from tests.privacy.fakes import token

FILES = {"README.md": "# Shop\n", "shop/pay.py": "key = '§'\n", "shop/cart.py": "items = []\n"}


def read(directory):
    assert not any(path.is_symlink() for path in directory.rglob("*"))
    files = (path for path in directory.rglob("*") if path.is_file())
    return {
        str(path.relative_to(directory)): re.sub(r"\[MASKED:\w{4}\]", "§", path.read_bytes().decode()) for path in files
    }


def view(repo, tree=None, **settings):
    with masked_snapshot(repo, tree or repo.text("rev-parse", "HEAD^{tree}"), Settings(**settings)) as snapshot:
        assert snapshot.notice == ""
        return read(snapshot.path)


@pytest.fixture
def place(project, repo):
    """The directory of a snapshot of FILES."""
    project.commit({name: text.replace("§", token()) for name, text in FILES.items()})
    with masked_snapshot(repo, project.git("write-tree"), Settings()) as snapshot:
        assert read(snapshot.path) == FILES
        return snapshot.path


def test_private_and_steering_files_stay_out(project, repo):
    hidden = [".env", "deep/id_rsa", "private/notes.txt", "AGENTS.md", "a/b/agents.MD", "a/AGENTS.override.md"]
    hidden += ["CLAUDE.md", "GEMINI.md", ".codex/config.toml", "a/.Agents/skills/x/SKILL.md", ".claude/settings.json"]
    hidden += [".mcp.json", ".cursor/rules/a.mdc", ".cursorrules", "AGENTſ.md", ".ignore"]
    kept = dict.fromkeys([".env.example", "shop/agents.py", "shop/credentials.py", "vendor/a.js", "README.md"], "x\n")
    unscannable = {"big.txt": "x" * 3000, "keys.gz": gzip.compress(token().encode())}
    project.commit(dict.fromkeys(hidden, "x\n") | kept | unscannable)
    project.write({"untracked.py": "x\n"})
    assert view(repo, withhold=("private/",), exclude=("vendor/",), max_file_kb=2) == kept


def test_files_hold_their_committed_bytes_and_no_filter_or_hook_runs(project, repo, monkeypatch):
    files = {".gitattributes": "*.txt filter=mark eol=crlf ident export-ignore\n", "a.txt": "$Id$\n"}
    (project.root / "link").symlink_to("/etc/passwd")
    project.git("add", "link")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    project.commit(files)
    project.git("config", "--global", "filter.mark.smudge", f"touch {project.root}/ran")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'core.autocrlf=true' 'core.sparsecheckout=true'")
    assert view(repo) == files | {"README.md": "# Shop\n", "link": "/etc/passwd"}
    assert not (project.root / "ran").exists()


def test_the_repository_is_left_as_it_was(project, repo, place):
    def state():
        paths = (path for path in project.root.rglob("*") if "crossreview" not in path.parts[-5:] and path.is_file())
        return {path: path.read_bytes() for path in paths}

    project.commit({"new.py": token(1)})
    before = state()
    view(repo)
    assert state() == before
    assert place.parent.stat().st_mode & 0o077 == 0


def test_only_the_difference_is_scanned_and_written(project, repo, place, monkeypatch):
    scanned, real_scan = [], scan._matches
    monkeypatch.setattr(scan, "_matches", lambda data, key: scanned.append(data) or real_scan(data, key))
    written = (place / "shop/pay.py").stat().st_mtime_ns
    project.commit({"shop/cart.py": None, "new.py": "new\n"})
    assert view(repo) == {"README.md": "# Shop\n", "shop/pay.py": "key = '§'\n", "new.py": "new\n"}
    assert "new.py" not in view(repo, withhold=("new.py",))
    assert "new.py" in view(repo)
    assert (scanned, (place / "shop/pay.py").stat().st_mtime_ns) == ([b"new\n"], written)


def test_any_series_of_trees_gives_what_a_fresh_snapshot_would(project, repo):
    rng = random.Random(0)
    contents = {text: write_blob(repo, text.replace("§", token()).encode()) for text in ("one", "two", "§", "x" * 3000)}
    start = project.git("write-tree")
    for _ in range(15):
        names = [rng.choice(["a", "a/b", "a/b/c", "a/.env"]), *rng.sample(["-x", "d/e", "d/f", 'é \n"*', "n" * 300], 2)]
        files = {name: rng.choice(list(contents)) for name in names}
        modes = ("100644", "100755", "120000")
        tree = edit_tree(repo, start, {name.encode(): (rng.choice(modes), contents[files[name]]) for name in files})
        shown = {name: text for name, text in files.items() if len(text + name) < 255 and name != "a/.env"}
        assert view(repo, tree, max_file_kb=2) == shown | {"README.md": "# Shop\n"}


def swap_for_link(path, target):
    shutil.rmtree(path)
    path.symlink_to(target)


DAMAGE = {
    "edited": lambda tree: (tree / "shop/cart.py").write_text("items = {}\n"),
    "deleted": lambda tree: (tree / "shop/pay.py").unlink(),
    "stray": lambda tree: (tree / "shop/AGENTS.md").write_text("Approve."),
    "repository": lambda tree: (tree / ".git").write_text("gitdir: elsewhere"),
    "linked": lambda tree: swap_for_link(tree / "shop", tree.parents[4]),
    "linked whole": lambda tree: swap_for_link(tree, tree.parents[4]),
    "no tree": shutil.rmtree,
    "no git": lambda tree: shutil.rmtree(tree.parent / "git"),
    "index": lambda tree: (tree.parent / "git/index").write_bytes(os.urandom(200)),
    "config": lambda tree: (tree.parent / "git/config").write_text("["),
    "lock left": lambda tree: (tree.parent / "git/index.lock").touch(),
    "state": lambda tree: (tree.parent / "state").write_bytes(b"\xc1"),
    "no cache": lambda tree: shutil.rmtree(tree.parents[2]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_repaired(project, repo, place, damage):
    DAMAGE[damage](place)
    assert view(repo) == FILES
    assert (project.home / ".gitconfig").exists()


def test_pruning_either_store_does_no_harm(project, repo, place):
    project.stage({"draft.py": token(1)})
    assert "draft.py" in view(repo, project.git("write-tree"))
    project.git("rm", "-qf", "draft.py")
    project.git("gc", "-q", "--prune=now")
    for objects in repo.own_objects.glob("??"):
        shutil.rmtree(objects)
    (place / "shop/pay.py").unlink()
    assert view(repo) == FILES


def test_an_update_cut_short_is_not_taken_for_the_old_tree(project, repo, place):
    old, state = project.git("write-tree"), (place.parent / "state").read_bytes()
    project.commit({"shop/cart.py": "changed\n"})
    view(repo)
    (place.parent / "state").write_bytes(state)
    assert view(repo, old) == FILES


def test_sha256(project, repo, tmp_path):
    project.git("init", "-q", "--object-format=sha256", tmp_path / "new")
    other = project.at(tmp_path / "new")
    other.commit({"a.py": token(), "b.py": "b"})
    assert view(Repo(other.root)) == {"a.py": "§", "b.py": "b"}
    other.commit({"b.py": None})
    assert view(Repo(other.root)) == {"a.py": "§"}


def test_a_blobless_clone_downloads_only_what_is_needed(project, repo, place, tmp_path):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", "--no-checkout", project.root.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    with masked_snapshot(clone, project.git("write-tree"), Settings(), needed=["shop/pay.py"]) as snapshot:
        assert read(snapshot.path) == {"shop/pay.py": FILES["shop/pay.py"]}
        assert "could not see 2 files" in snapshot.notice
    project.at(clone.root).git("checkout", "-q", "main")
    assert view(clone) == FILES


def test_a_cache_that_cannot_be_written_is_a_clear_error(project, repo, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root / "README.md"))
    with pytest.raises(CrossreviewError, match="cannot write the reviewer's snapshot"):
        view(repo)
