import pytest

from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.config.document import convert, parse_yaml
from crossreview_hooks.config.gates import expand_shorthand
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.select import CONTEXT_LINES, select_gates
from crossreview_hooks.gates.skips import skipped_files


def read_settings(text):
    document = parse_yaml(text.encode(), ".crossreview.yaml")
    return convert(document | {"gates": expand_shorthand(document.get("gates"))}, Settings, ".crossreview.yaml")


class Staged:
    """The gates' view of what is staged in the project."""

    def __init__(self, project, repo):
        self.project, self.repo = project, repo

    def files(self, changes):
        if changes:
            self.project.stage(changes)
        return changed_files(self.repo, "HEAD", self.project.git("write-tree"))

    def skipped(self, changes=None, config=""):
        files = self.files(changes)
        return skipped_files(self.repo, "HEAD", self.project.git("write-tree"), files, read_settings(config))

    def patches(self, changes=None):
        return read_patches(self.repo, self.files(changes), context=CONTEXT_LINES)

    def choices(self, changes=None, config="", **options):
        choices = select_gates(self.patches(changes), read_settings(config), **options)
        return {choice.gate.id: choice for choice in choices}

    def selected(self, changes=None, config="", **options):
        return {
            gate: choice.reason for gate, choice in self.choices(changes, config, **options).items() if choice.selected
        }

    def each_alone(self, changes):
        """The gates that each file would select as a change of its own."""
        return {
            patch.file.path: {choice.gate.id for choice in select_gates([patch], Settings()) if choice.selected}
            for patch in self.patches(changes)
        }


@pytest.fixture
def staged(project, repo):
    return Staged(project, repo)


@pytest.fixture
def settings_from():
    return read_settings
