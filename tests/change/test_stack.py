"""Which branch another one sits on. tests/ship/test_stacks.py has the commands that use the answer."""

from crossreview_hooks.change.stack import find_footing
from crossreview_hooks.change.trunk import read_remotes


def test_a_branch_that_holds_all_of_this_one_is_no_base_for_it(project, repo):
    project.add_remote()
    project.git("switch", "-qc", "lower")
    project.commit({"lower.py": "lower = 1\n"})
    project.git("switch", "-qc", "upper")
    project.commit({"upper.py": "upper = 1\n"})
    assert find_footing(repo, read_remotes(repo), None, "upper").base.branch == "lower"

    project.git("switch", "-q", "lower")
    project.git("merge", "-q", "--ff-only", "upper")
    assert find_footing(repo, read_remotes(repo), None, "upper").base.branch == "main"
