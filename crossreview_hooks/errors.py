"""Expected failures. The command line prints their message and maps their class to an exit code."""


class CrossreviewError(Exception):
    """The work could not be done. The message says why and, where there is one, the remedy."""

    exit_code = 3


class UsageError(CrossreviewError):
    """Bad arguments, configuration or user-written file."""

    exit_code = 2


class GitError(CrossreviewError):
    """A git command failed."""

    PREFIX = "git failed: "

    @property
    def complaint(self) -> str:
        """Git's own words, for when the fault is in what the user typed."""
        return str(self).removeprefix(self.PREFIX).removeprefix("fatal: ")


class TooLargeError(CrossreviewError):
    """The change is past a configured limit."""


class OutOfTimeError(CrossreviewError):
    """Our own work has outlasted its deadline."""


def missing_extra(name: str) -> str:
    return f"The `{name}` extra is not installed. In crossreview's checkout, run: pip install '.[{name}]'"
