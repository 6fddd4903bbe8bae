"""`crossreview ctx`"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import click

from crossreview_hooks.change.refs import current_branch
from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.ctx import create as creating
from crossreview_hooks.ctx import order
from crossreview_hooks.ctx.edits import Edits, editing
from crossreview_hooks.ctx.folder import Folder, open_folder
from crossreview_hooks.ctx.listing import columns, summaries, tree
from crossreview_hooks.ctx.lookup import Ctx, ctx_for_branch, load, read_document
from crossreview_hooks.ctx.rename import rename as rename_ctx
from crossreview_hooks.ctx.update import update as update_ctx
from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import one_line, plural, visible

optional_name = click.argument("name", required=False)


@click.group()
def command() -> None:
    """Keep a Markdown file of context for each branch.

    A NAME is PROJECT or PROJECT/THEME. Where it is optional, the default is the current branch's ctx.
    """


@command.command()
@click.argument("name")
@click.option("--paths", metavar="GLOB", multiple=True, help="Narrow `review --ctx` to these. May be repeated.")
@click.option("--branch", metavar="BRANCH", help="Link this branch.")
@click.option("--goal", metavar="TEXT", default="", help="What the work is for. The reviewer is told.")
@click.option("--plan", type=click.Path(path_type=Path), metavar="FILE", help="The plan that the branch carries out.")
def create(name: str, paths: tuple[str, ...], branch: str | None, goal: str, plan: Path | None) -> None:
    """Start a ctx, and its parent if that is missing."""
    with _editing() as edits:
        name = creating.create(edits, name, paths=paths, goal=goal, plan=plan)
        warnings = []
        if branch:
            warnings = creating.link(edits, name, branch)
    _say([f"Created {name}: {edits.folder.shown(edits.folder.files[name])}"], warnings)


@command.command("list")
@shared.format_option("text", "json")
def list_(output: str) -> None:
    """Show every ctx, with its state, branch and last verdict."""
    folder = _folder()
    found = summaries(folder, list(folder.files))
    if output == "json":
        terminal.show_json({"contexts": found})
    else:
        terminal.show("\n".join(tree(found)) or "There is no ctx yet. Start one with: crossreview ctx create NAME")
        _say([], (one.fault for one in found if one.fault))


@command.command()
@optional_name
@shared.format_option("text", "json")
def show(name: str | None, output: str) -> None:
    """Print a ctx."""
    folder = _folder()
    ctx = _meant(folder, name)
    text = read_document(folder, ctx.file).text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    (summary,) = summaries(folder, [ctx.name])
    if output == "json":
        terminal.show_json({"context": summary, "text": text})
    else:
        facts = [fact for fact in (summary.name, summary.file, *columns(summary)) if fact]
        _say([" · ".join(facts), ""], filter(None, [ctx.fault]))
        terminal.show(visible(text))


@command.command()
@optional_name
@shared.base_option
def update(name: str | None, base: str | None) -> None:
    """Add the branch's commits, diff summary and review results."""
    with _editing() as edits:
        ctx = _meant(edits.folder, name)
        lines, warnings = update_ctx(edits, ctx, base)
    headline = f"Added to {ctx.name}:" if lines else f"{ctx.name} is up to date."
    _say([headline, *lines], [*ctx.notices, *warnings])


@command.command()
@click.argument("source")
@click.argument("new")
def fork(source: str, new: str) -> None:
    """Start the theme NEW with SOURCE's paths, goal, plan and notes."""
    with _editing() as edits:
        name = creating.fork(edits, source, new)
    _say([f"Created {name}: {edits.folder.shown(edits.folder.files[name])}"])


@command.command()
@optional_name
def done(name: str | None) -> None:
    """Finish a ctx, and activate those that waited for it."""
    with _editing() as edits:
        folder = edits.folder
        ctx = _meant(folder, name)
        activated = order.finish(edits, ctx)
    left = [f"{child} is not done." for child in folder.children(ctx.name) if load(folder, child).state != "done"]
    _say([f"{ctx.name} is done.", *(f"{other} is now active." for other in activated)], [*ctx.notices, *left])


@command.command()
@click.argument("name")
@click.argument("branch")
def branch(name: str, branch: str) -> None:
    """Link a ctx to a branch."""
    with _editing() as edits:
        ctx = _meant(edits.folder, name)
        warnings = creating.link(edits, ctx.name, branch)
    _say([f"Linked {ctx.name} to {branch}."], [*ctx.notices, *warnings])


@command.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Rename a ctx, and rewrite every reference to it."""
    with _editing() as edits:
        old, new = rename_ctx(edits, old, new)
    moved = dict(edits.moves)
    files = []
    for file in edits.changed:
        folder = moved.get(file.parent, file.parent)
        files.append(moved.get(file, folder / file.name))
    headline = f"Renamed {old} to {new}, and edited {plural(len(files), 'file')}."
    _say([headline, *(f"  {edits.folder.shown(file)}" for file in files)])


@command.command()
@click.argument("project")
@click.argument("themes", nargs=-1, required=True)
def chain(project: str, themes: tuple[str, ...]) -> None:
    """Order a project's themes, so that finishing one activates the next."""
    with _editing() as edits:
        names = order.chain(edits, project, themes)
    terminal.show("\n".join(tree(summaries(edits.folder, names))))


def _folder() -> Folder:
    repo = enter_repo()
    return open_folder(repo, load_settings(repo))


def _editing() -> AbstractContextManager[Edits]:
    repo = enter_repo()
    return editing(repo, load_settings(repo))


def _meant(folder: Folder, name: str | None) -> Ctx:
    if name is not None:
        return load(folder, folder.resolve(name))
    branch = current_branch(folder.repo)
    ctx = ctx_for_branch(folder.repo, folder.settings, branch)
    if ctx:
        return ctx
    raise UsageError(f"no ctx is linked to {branch or 'a detached HEAD'}. Name one; `crossreview ctx list` shows them.")


def _say(lines: list[str], warnings: Iterable[str] = ()) -> None:
    for warning in warnings:
        terminal.show(f"Warning: {one_line(warning)}", err=True)
    if lines:
        terminal.show("".join(f"{one_line(line)}\n" for line in lines))
