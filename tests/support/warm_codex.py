"""Spare a test the first use of Codex: the six runs that find out what it can do, and the making of its databases.

What was found is filed as the product files it. So a test that changes Codex's program, configuration or login has
it found out anew, as does one that is marked `cold`.
"""

import os
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import patch

from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.reviewers.base import Deadline
from crossreview_hooks.reviewers.codex.program import catalog_beside, facts_file, find_codex, open_codex
from crossreview_hooks.reviewers.environment import Host, empty_dir
from crossreview_hooks.reviewers.programs import StartingPlace
from crossreview_hooks.reviewers.registry import check_spec, setup_of
from tests.support.project import Project, scratch_env
from tests.support.standin import StandIn


class WarmCodex:
    def __init__(self, tmp_path_factory):
        self._folders = tmp_path_factory
        self._first_users = {}

    def give(self, project, command=None, *, quick=False):
        """Leave the project's user as if they had used this Codex. By default it is the `codex` extra's."""
        if (command, quick) not in self._first_users:
            self._first_users[command, quick] = self._use_once(command, quick)
        home, found = self._first_users[command, quick]
        for database in home.glob(".codex/*.sqlite"):
            shutil.copyfile(database, project.home / ".codex" / database.name)
        facts = _facts_file(project, command)
        shutil.copy(found, facts)
        if not quick:  # which lists no models
            shutil.copy(catalog_beside(found), catalog_beside(facts))

    def _use_once(self, command, quick):
        home = self._folders.mktemp("codex-user")
        user = Project(home, scratch_env(home))
        if quick:
            user.use_quick_codex()
        with StandIn() as model, patch.dict(os.environ, user.env, clear=True):
            user.use_codex(model)
            open_codex(_setup(command), Deadline(60))
        for database in home.glob(".codex/*.sqlite"):
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # so that the one file holds it all
        return home, _facts_file(user, command)


def _setup(command):
    settings = Settings(providers={"codex": Provider(command=command)})
    return setup_of(check_spec("codex", settings), settings, Host())


def _facts_file(user, command):
    with patch.dict(os.environ, user.env, clear=True):
        setup = _setup(command)
        return facts_file(setup, find_codex(setup), StartingPlace(empty_dir()))
