import pytest

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.records import Change
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy.leaks import find_leaks
from crossreview_hooks.privacy.mask import warm_up
from tests.support.project import scratch_env


@pytest.fixture
def leaks(project, repo):
    """The leaks from `base` to the index, where the branch `start` marks the base by default."""
    project.git("branch", "start")

    def find(base="start", published=(), dismissals=None, **settings):
        commits = project.git("rev-list", "--reverse", "HEAD", "--not", base, *published).split()
        trees = {"base": project.git("rev-parse", f"{base}^{{tree}}"), "head": project.git("write-tree")}
        change = Change(scope="push", label="", commits=tuple(commits), **trees)
        files = changed_files(repo, change.base, change.head)
        return find_leaks(repo, change, files, Settings(**settings), dismissals)

    return find


@pytest.fixture(autouse=True, scope="module")
def scratch_user(tmp_path_factory):
    """Even a test with no repository has a mask key, which must not land in the real home directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("XDG_CACHE_HOME", raising=False)
        for name, value in scratch_env(tmp_path_factory.mktemp("home")).items():
            patch.setenv(name, value)
        warm_up()
        yield
