"""Configurations for pre-commit and prek."""

import json

from crossreview_hooks.install.framework_config import IDS

CONFIG = ".pre-commit-config.yaml"


def local(hook, **fields):
    """One of our ids, run from the installed program."""
    command = {"id": IDS[hook], "name": IDS[hook], "entry": f"crossreview hook {hook}", "language": "system"}
    return command | {"stages": [hook], "always_run": True, "pass_filenames": False, "verbose": True} | fields


def config(*hooks):
    return {CONFIG: json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})}
