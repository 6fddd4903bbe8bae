"""Kingfisher's rules for some hundreds of vendors. Only its offline scanner is used."""

import os
import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import cache_dir
from crossreview_hooks.privacy.hits import Grade
from crossreview_hooks.privacy.values import Match, grade_key, is_placeholder, is_random, is_reference

# These match a whole URL, file or key block. Our own patterns find the value inside and leave the rest readable.
_REPLACED = re.compile(
    r"private-key|curl-auth-user|generic-credential-uri|gcp-(?:service-account|application)|.*(?:connection-string|credentials)$"
)
_PUBLIC_PART = re.compile(r"-(?:id|url|host|name|domain|username|address|repository|public-key)$")
_loading = threading.Lock()


def load() -> Any:
    """The scanner. Loading releases the interpreter lock, so another thread can do it ahead of need."""
    with _loading:
        return _load()


@cache
def _load() -> Any:
    try:
        from kingfisher_sdk import Rules, Scanner
    except ImportError as error:
        raise CrossreviewError(
            f"the secret scanner cannot be loaded ({error}). Reinstall crossreview-hooks."
        ) from error
    try:
        compiled = os.environ.get("KF_RULE_CACHE_DIR") or cache_dir("kingfisher")
    except OSError:
        return Scanner(Rules(cache=False), base64=False)
    return Scanner(Rules(cache_dir=compiled), base64=False)


def find_vendor_secrets(data: bytes) -> Iterator[Match]:
    # After a leading BOM, kingfisher would convert the text and count offsets in the result.
    for finding in load().scan(b"\n" + data):
        rule = re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", finding.rule_id)
        if _REPLACED.match(rule) or (not finding.visible and _PUBLIC_PART.search(rule)):
            continue
        start, end = max(finding.location["start_offset"] - 1, 0), finding.location["end_offset"] - 1
        if rule == "kubernetes-secret-yaml":  # this one includes the name
            name = re.match(rb"[^:]*:[\s|>\"'-]*", data[start:end])
            start, end = start + (name.end() if name else 0), start + len(data[start:end].rstrip(b"\"'"))
        value = data[start:end]
        if not finding.visible and not is_random(value):
            continue
        if value and b"<***" not in value and not (rule.startswith(("curl", "kubernetes")) and is_reference(value)):
            yield Match(start, end, f"secret ({rule})", _grade(rule, value) if finding.visible else Grade.WEAK, value)


def _grade(rule: str, value: bytes) -> Grade:
    if rule in ("curl-auth-header", "kubernetes-secret-yaml"):
        return grade_key(value)
    return Grade.DUMMY if is_placeholder(value.replace(b"_test_", b"_")) else Grade.CERTAIN
