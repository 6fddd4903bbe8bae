"""Put back what record.py kept of a release's work."""

import shutil
import sys
from pathlib import Path

from crossreview_hooks.text import digest
from tests.released.record import PYTHON, USER_PATH

HERE = Path(__file__).parent
RELEASES = ["0.1.0"]
_SEAL = "# crossreview checksum "


def restore(project, release):
    folder = HERE / release
    shutil.rmtree(project.root)
    project.root.mkdir()
    project.git("init", "-q", "--template=")
    project.git("fast-import", "--quiet", input=(folder / "history").read_text("utf-8"))
    project.git("switch", "-qf", "work")
    project.add_remote()
    project.git("push", "-q", "origin", "hotfix")
    for file in (folder / "git-dir").rglob("*"):
        if file.is_file():
            restore_file(file, project.root / ".git" / file.relative_to(folder / "git-dir"))
    shutil.copyfile(folder / "claude-settings.json", project.root / ".claude/settings.local.json")


def restore_file(kept, place):
    """A script gets the paths of this installation, as if that had been upgraded where it stood."""
    place.parent.mkdir(parents=True, exist_ok=True)
    content = kept.read_bytes()
    if _SEAL.encode() in content:
        body = content.decode().rpartition(_SEAL)[0].replace(PYTHON, sys.executable).replace(USER_PATH, "/bin")
        content = f"{body}{_SEAL}{digest(body)[:16]}\n".encode()
    place.write_bytes(content)
    if content.startswith(b"#!"):
        place.chmod(0o755)
