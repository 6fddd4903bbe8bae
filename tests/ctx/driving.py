"""Where ctx files are, and what a project holds."""

CTX = ".claude/ctx"


def child(name):
    return f"{CTX}/projects/{name}.md"


def read(project, path):
    return (project.root / path).read_bytes().decode()


def everything(project):
    """Each file outside .git, with its content."""
    files = (file for file in project.root.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(project.root).as_posix(): file.read_bytes() for file in files}
