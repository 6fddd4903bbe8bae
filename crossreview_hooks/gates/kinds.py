"""What kind of file a path names. The tables are in kinds.yaml."""

from collections import defaultdict
from functools import cache

from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.gates.matching import Regexes, encode

_WRAPPERS = ("in", "dist", "example", "sample", "template", "j2", "tpl", "tmpl")  # app.conf.j2 is configuration


def kinds_of(path: str) -> frozenset[str]:
    """A file may be of several kinds: a React component is `code` and `ui`. A test is nothing else."""
    by_suffix, by_path = _tables()
    names = list(read_data("kinds"))
    kinds = {names[number] for number in by_path.find(encode(f"/{path}"))}
    file_name = path.lower().rpartition("/")[2]
    for suffix in reversed(file_name.split(".")[1:]):
        kinds.update(by_suffix.get(suffix, ()))
        if suffix not in _WRAPPERS:
            break
    if "translation" in kinds:
        kinds.add("ui")
    if kinds & {"dependencies", "tooling", "translation"}:
        kinds.discard("config")
    if "test" in kinds and not kinds & {"instructions", "deploy", "dependencies"}:
        return frozenset({"test"})
    kinds.discard("test")
    return frozenset(kinds or {"unknown"})


@cache
def _tables() -> tuple[dict[str, set[str]], Regexes]:
    by_suffix = defaultdict(set)
    for kind, rules in read_data("kinds").items():
        for suffix in " ".join(rules.get("suffixes", ())).split():
            by_suffix[suffix].add(kind)
    return by_suffix, Regexes(rules.get("paths", ()) for rules in read_data("kinds").values())
