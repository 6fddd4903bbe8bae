import re

import pytest

from crossreview_hooks.change.objects import read_blobs, write_blob
from crossreview_hooks.privacy import scan
from crossreview_hooks.privacy.blobs import masked_blobs
from tests.privacy.fakes import token


def content(repo, blob):
    return dict(read_blobs(repo, [blob]))[blob].decode()


def test_only_blobs_with_a_secret_get_a_masked_form_and_only_in_our_store(project, repo):
    clean, secret = write_blob(repo, b"x = 1\n"), write_blob(repo, f"x = '{token()}'\r\ny = 2".encode())
    masked = masked_blobs(repo, [clean, secret, secret])
    assert list(masked) == [secret]
    assert re.fullmatch(r"x = '\[MASKED:\w{4}\]'\r\ny = 2", content(repo, masked[secret]))
    assert project.run("git", "cat-file", "-e", masked[secret]).returncode


@pytest.mark.parametrize("loss", ["pruned", "emptied"])
def test_a_lost_masked_form_is_written_again_without_a_second_scan(repo, monkeypatch, loss):
    blob = write_blob(repo, token().encode())
    form = masked_blobs(repo, [blob])[blob]
    stored = repo.own_objects / form[:2] / form[2:]
    stored.unlink()
    if loss == "emptied":
        stored.touch()
    monkeypatch.setattr(scan, "_matches", None)
    assert masked_blobs(repo, [blob]) == {blob: form}
    assert content(repo, form).startswith("[MASKED:")
