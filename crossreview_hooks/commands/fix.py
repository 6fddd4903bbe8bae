"""`crossreview fix`"""

import difflib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
from msgspec import Struct

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.reading import read_ledger
from crossreview_hooks.errors import UsageError
from crossreview_hooks.fix.edit import CannotFixError, edit_for
from crossreview_hooks.fix.working_file import (
    PlacedEdit,
    WorkingFile,
    is_untouched,
    open_working_file,
    place_edit,
    save,
    with_edits,
)
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding
from crossreview_hooks.report import next_steps
from crossreview_hooks.report.look import Look
from crossreview_hooks.text import one_line, visible

_CONTEXT_LINES = 3
_TONES = {"-": "removed", "+": "added"}


class _Fix(Struct, frozen=True):
    finding: Finding
    file: WorkingFile
    placed: PlacedEdit


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, help="Apply without asking.")
def command(ids: tuple[str, ...], yes: bool) -> None:
    """Apply findings' replacements to the working tree.

    It shows each as a diff, and asks. It stages, commits and runs nothing. If one is refused, none is applied.
    """
    repo = enter_repo()
    if not repo.has_work_tree:
        raise UsageError("there is no working tree here to fix")
    wanted = [one_line(name.strip().lower()) for name in ids]
    findings = read_ledger(repo, lambda ledger: {name: ledger.finding(name) for name in wanted})
    fixes = _prepare(repo.root, findings)

    look = terminal.look()
    for fix in fixes:
        terminal.show_verbatim("\n".join(_diff_lines(fix, look)) + "\n\n")
    if not yes and not _user_agrees():
        terminal.show("Nothing was changed.")
        return
    _apply(fixes)


def _prepare(root: Path, findings: Mapping[str, Finding | None]) -> list[_Fix]:
    """Every refusal is told at once, before anything is written."""
    fixes: list[_Fix] = []
    refusals = []
    for name, finding in findings.items():
        if not finding:
            refusals.append(f"no finding has the id `{name}`. `crossreview status` lists the open ones.")
            continue
        try:
            fixes.append(_fix_for(root, finding, fixes))
        except CannotFixError as error:
            refusals.append(f"cannot fix {name} in {one_line(finding.path)}: {error}.")
    if not refusals:
        return fixes

    refusals.append("Nothing was changed.")
    if fixes:
        refusals += ["To apply the rest:", f"  {next_steps.fix_command([fix.finding for fix in fixes])}"]
    raise UsageError("\n".join(refusals))


def _fix_for(root: Path, finding: Finding, earlier: Sequence[_Fix]) -> _Fix:
    edit_for(finding)  # a finding that has no edit is told so, whatever has become of its file
    in_same_file = [fix for fix in earlier if fix.file.name == finding.path]
    if in_same_file:
        file = in_same_file[0].file
    else:
        file = open_working_file(root, finding.path)
    placed = place_edit(file, finding)
    for other in in_same_file:
        if other.placed != placed and not set(other.placed.indexes).isdisjoint(placed.indexes):
            raise CannotFixError(f"{other.finding.id} replaces the same lines")
    with_edits(file, [placed])  # only to learn whether it can be written
    return _Fix(finding, file, placed)


def _diff_lines(fix: _Fix, look: Look) -> list[str]:
    """The lines around the edit are the working tree's, masked as a reviewer's would be."""
    shown = fix.file.shown
    if not shown[-1]:  # it is only what follows the last line's end
        shown = shown[:-1]
    edit, indexes = fix.placed.edit, fix.placed.indexes
    start = max(indexes.start - _CONTEXT_LINES, 0)
    above = shown[start : indexes.start]
    below = shown[indexes.stop : indexes.stop + _CONTEXT_LINES]
    old = [*above, *edit.old_lines, *below]
    new = [*above, *edit.new_lines, *below]
    _, _, _, *body = difflib.unified_diff(old, new, n=len(old))  # its own headings would count from the window

    name = one_line(fix.file.name)
    lines = [look.paint(line, bold=True) for line in look.hang(f"{fix.finding.id}  ", one_line(fix.finding.title))]
    lines += [f"--- a/{name}", f"+++ b/{name}", f"@@ -{start + 1},{len(old)} +{start + 1},{len(new)} @@"]
    for line in mask_text("\n".join(body)).split("\n"):
        lines.append(look.paint(visible(line), _TONES.get(line[:1], "")))
    return lines


def _user_agrees() -> bool:
    click.echo("Apply to the working tree? [y/N] ", nl=False)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        click.echo()
    if not answer:
        raise UsageError("there was no answer, so nothing was changed. To apply without asking, add --yes.")
    return answer.strip().lower() in ("y", "yes")


def _apply(fixes: Sequence[_Fix]) -> None:
    files = {fix.file.name: fix.file for fix in fixes}
    for name, file in files.items():
        if not is_untouched(file):
            raise UsageError(f"{one_line(name)} has been edited meanwhile, so nothing was changed. Try again.")
    for name, file in files.items():
        edits = {fix.placed for fix in fixes if fix.file is file}  # two findings may come with the same edit
        save(file, with_edits(file, list(edits)))
        terminal.show(f"Changed {one_line(name)}")
    terminal.show("Nothing is staged. Check the result and commit it. The next review judges it.")
