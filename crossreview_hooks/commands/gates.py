"""`crossreview gates`"""

from typing import Any

import click

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.config import load_settings, with_all_withheld
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.select import context_lines, select_gates
from crossreview_hooks.gates.skips import files_between, skipped_files
from crossreview_hooks.records import FileResult
from crossreview_hooks.report import json, text
from crossreview_hooks.review.limits import MAX_SELECTED_BYTES, check_file_sizes
from crossreview_hooks.review.modes import default_change
from crossreview_hooks.text import HEADLINE, one_line, plural


@click.command()
@shared.scope_options
@shared.policy_option
@shared.format_option("text", "json")
def command(output: str, base: str | None, policy_from: str | None, **scope: Any) -> None:
    """Show which gates would run, and why. No model is called."""
    repo = Repo()
    settings = load_settings(repo, policy_from=policy_from, base=base)
    change = shared.scoped_change(repo, settings, scope, base) or default_change(repo, settings)
    settings = with_all_withheld(repo, change, settings)
    files = files_between(repo, change.base, change.head, settings)
    skipped = skipped_files(repo, change.base, files, settings)
    to_review = [file for file in files if file.path not in skipped]
    try:
        check_file_sizes(repo, to_review, settings)
    except TooLargeError as error:
        raise TooLargeError(f"{error} List it under `exclude:`, or raise the limit.") from error
    patches = read_patches(repo, to_review, context=context_lines(len(to_review)), max_bytes=MAX_SELECTED_BYTES)
    choices = select_gates(patches, settings, other_paths=[file.path for file in files])
    if output == "json":
        gates = [
            {"id": one.gate.id, "label": one.gate.label, "status": _status(one.selected), "reason": one.reason}
            for one in choices
        ]
        listed = [
            {
                "path": file.path,
                "status": _status(file.path not in skipped),
                "reason": skipped.get(file.path, "needs review"),
            }
            for file in files
        ]
        terminal.show(json.render({"scope": change.scope, "gates": gates, "files": listed}))
        return
    look, labels = terminal.look(), [choice.gate.label for choice in choices]
    lines = [look.paint(f"{HEADLINE}{plural(len(files), 'file')}, {one_line(change.label)}", bold=True), ""]
    for choice in choices:
        said = look.hang(
            text.gate_label(choice.gate.label, labels), f"{_status(choice.selected)}: {one_line(choice.reason)}"
        )
        lines += [look.paint(line, _status(choice.selected)) for line in said]
    left_out = [FileResult(path, "skipped", reason) for path, reason in skipped.items()]
    terminal.show("\n".join([*lines, "", *text.file_lines(left_out, look)]).rstrip())


def _status(selected: bool) -> str:
    return "selected" if selected else "skipped"
