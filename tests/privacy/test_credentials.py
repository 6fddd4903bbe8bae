import pytest

from crossreview_hooks.privacy.withheld import is_credential_file


@pytest.mark.parametrize(
    "path",
    [
        *(".env", "api/.ENV.production", "prod.env", ".envrc", "keys/id_ed25519", "tls/server.key", "a.p12", ".netrc"),
        *(".aws/credentials", "terraform.tfstate.backup", "ci/.docker/config.json", "examples/.env"),
    ],
)
def test_a_credential_file_is_known_by_its_name(path):
    assert is_credential_file(path)


@pytest.mark.parametrize(
    "path",
    [
        *(".env.example", ".env.local.sample", "example.env", "credentials.py", "jest.env.js", "id_rsa.pub"),
        *("env/main.py", "docs/credentials.md", "id_rsa_parser.go", "config.json", "keys.ts", ".env/lib/site.py"),
    ],
)
def test_templates_and_source_are_not(path):
    assert not is_credential_file(path)
