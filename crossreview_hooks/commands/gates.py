"""`crossreview gates`"""

from typing import Any, Literal

import click
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.scope_options import ScopeOptions, scope_options, scoped_target
from crossreview_hooks.commands.scope_words import TakesPaths
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import FileResult
from crossreview_hooks.report import text
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.coverage import COVERED
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.run import start_run
from crossreview_hooks.review.select import MAX_READ_BYTES, Selection
from crossreview_hooks.text import HEADLINE, one_line, plural


class _Gate(Struct, frozen=True):
    id: str
    label: str
    status: Literal["selected", "skipped"]
    reason: str


class _File(Struct, frozen=True):
    path: str
    status: Literal["selected", "skipped"]
    reason: str


@click.command(cls=TakesPaths)
@scope_options
@shared.policy_option
@shared.format_option("text", "json")
def command(output: str, **flags: Any) -> None:
    """Show which gates would run, and why. No model is called."""
    repo = enter_repo()
    scope = ScopeOptions.taken_from(flags)
    settings = load_settings(repo, base=scope.base, **flags)
    job = scoped_target(repo, settings, scope).job
    change = job.change
    notices = (*job.notices, *change.notices)
    job = checked(repo, job)

    selection = _selection(repo, job)
    obstacle = selection.obstacle
    if obstacle and not selection.choices:
        # It is over `max_diff_kb`. Its gates can still be told, short of what can be read at all.
        unlimited = replace(job.settings, max_diff_kb=MAX_READ_BYTES // 1000)
        selection = _selection(repo, replace(job, settings=unlimited))
    if selection.obstacle and not selection.choices:
        raise TooLargeError(selection.obstacle.with_remedy)

    gates = _gates(selection)
    files = _files(selection)
    if output == "json":
        terminal.show_json({"scope": change.scope, "gates": gates, "files": files})
    else:
        terminal.show("\n".join(_lines(change.label, gates, files)).rstrip())
    for notice in notices:
        terminal.show(one_line(notice), err=True)
    if obstacle:
        terminal.show(f"Nothing would be sent now. {one_line(obstacle.with_remedy)}", err=True)


def _selection(repo: Repo, job: Job) -> Selection:
    def select(ledger: Ledger) -> Selection:
        return pipeline.select_all(start_run(repo, ledger, job))[0]

    return with_ledger(repo.state_dir, select)


def _gates(selection: Selection) -> list[_Gate]:
    choices = {choice.gate.id: choice for choice in selection.choices}
    skipped_before = {gate.id: gate for gate in selection.coverage.remainder.known.gates if gate.status == "skipped"}
    gates = []
    for gate in selection.subject.gates:
        choice = choices.get(gate.id)
        if choice and choice.selected:
            gates.append(_Gate(gate.id, gate.label, "selected", choice.reason))
        elif choice:
            gates.append(_Gate(gate.id, gate.label, "skipped", choice.reason))
        elif selection.coverage.has_nothing_to_read:
            gates.append(_Gate(gate.id, gate.label, "skipped", selection.coverage.why_nothing_is_read))
        elif gate.id in skipped_before:
            gates.append(_Gate(gate.id, gate.label, "skipped", skipped_before[gate.id].reason))
        else:
            gates.append(_Gate(gate.id, gate.label, "skipped", COVERED))
    return gates


def _files(selection: Selection) -> list[_File]:
    skipped = selection.coverage.remainder.skipped
    sent = {file.path for file in selection.files}
    files = []
    for file in selection.subject.files:
        if file.path in sent:
            files.append(_File(file.path, "selected", "needs review"))
        else:
            files.append(_File(file.path, "skipped", str(skipped.get(file.path, COVERED))))
    return files + [_File(file.path, "skipped", file.reason) for file in selection.subject.change.loose]


def _lines(label: str, gates: list[_Gate], files: list[_File]) -> list[str]:
    look = terminal.look()
    labels = [gate.label for gate in gates]
    lines = [look.paint(f"{HEADLINE}{plural(len(files), 'file')}, {one_line(label)}", bold=True), ""]
    for gate in gates:
        said = look.hang(text.gate_label(gate.label, labels), f"{gate.status}: {one_line(gate.reason)}")
        lines += [look.paint(line, gate.status) for line in said]
    left_out = [FileResult(file.path, "skipped", file.reason) for file in files if file.status == "skipped"]
    return [*lines, "", *text.file_lines(left_out, look)]
