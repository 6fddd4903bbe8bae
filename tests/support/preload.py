"""What the process that forked.py forks from has done beforehand. Nothing else imports this."""

import importlib
import os

from crossreview_hooks.commands.main import COMMANDS
from crossreview_hooks.privacy.mask import warm_up
from tests.support.project import scanner_rules

for module in ("git", *(f"crossreview_hooks.commands.{name}" for name in COMMANDS)):
    importlib.import_module(module)
os.environ["KF_RULE_CACHE_DIR"] = scanner_rules()
warm_up()
