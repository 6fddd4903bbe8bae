"""The files that no model may see, masked or not: those under `withhold`, and those that exist to hold credentials."""

import posixpath

from msgspec import Struct

from crossreview_hooks.patterns import matches
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set

_CREDENTIAL_NAME = Regex(
    r"(?s)\.env(?:rc)?(?:[._~-].*)?|.*\.env(?:\.[\w-]+)?|\.flaskenv|\.dev\.vars(?:\..*)?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[._-].*)?|.*_(?:rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key"
    r"|.*\.(?:pem|key|p8|p12|pfx|pkcs8|pkcs12|ppk|jks|keystore|keytab|kdbx?|keychain(?:-db)?|ovpn|htpasswd)"
    r"|.*\.tfstate(?:\..*)?|(?:.*\.)?secrets?\.(?:auto\.)?tfvars(?:\.json)?"
    r"|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.s3cfg|\.boto|\.my\.cnf|\.dockercfg|htpasswd"
    r"|\.vault[_-](?:token|pass(?:word)?)(?:\.txt)?|kubeconfig|secring\.gpg|\.secrets"
    r"|\.?(?:application_default_)?credentials(?:\.(?:json|csv|ini|toml|ya?ml))?"
    r"|client_secrets?(?:_.*)?\.json|service[_-]?account(?:[_-]?key)?\.json|.*-firebase-adminsdk-.*\.json"
)
_CREDENTIAL_PATHS = (
    "/.docker/config.json",
    "/.kube/config",
    "/.codex/auth.json",
    "/.config/gh/hosts.yml",
    "/.streamlit/secrets.toml",
)
_TEMPLATE_WORDS = word_set("example examples sample samples template tmpl tpl dist defaults schema j2 pub")

# A name alone must not hide a program from review: `.env.py` and `id_rsa_parser.go` are source.
_SOURCE_SUFFIXES = word_set("""
    py pyi js jsx cjs mjs ts tsx cts mts rb go rs java kt kts scala groovy gradle cs fs php swift dart c h cc cpp
    hpp m ex exs erl clj hs ml lua pl r sh bash zsh fish ps1 bat cmd sql tf hcl nix mk cmake vue svelte html md rst
""")
BUILD_SCRIPTS = ("dockerfile", "containerfile", "makefile", "jenkinsfile")
# YAML in these folders is run, by a CI service, Ansible or Helm.
_PIPELINE_FOLDERS = word_set("""
    workflows actions .github .gitlab .circleci .buildkite .woodpecker pipelines tasks handlers playbooks templates
""")


class Withheld(Struct, frozen=True):
    """Ask with `path in withheld`."""

    patterns: tuple[str, ...]
    renamed: frozenset[str] = frozenset()  # both names of a file that a change renames from or to a withheld one
    scripts: frozenset[str] = frozenset()  # programs that only share their name with credential files

    def __contains__(self, path: str) -> bool:
        if path in self.renamed or matches(self.patterns, path):
            return True
        return path not in self.scripts and is_credential_file(path)


def is_credential_file(path: str) -> bool:
    """Going by its name."""
    path = f"/{path.lower()}"
    if not _CREDENTIAL_NAME.fullmatch(path.rpartition("/")[2]):
        return path.endswith(_CREDENTIAL_PATHS)
    return not is_source_or_template(path)


def is_template(path: str) -> bool:
    name = posixpath.basename(path.lower())
    return not _TEMPLATE_WORDS.isdisjoint(name.replace("_", ".").replace("-", ".").split("."))


def is_source_or_template(path: str) -> bool:
    if is_template(path):
        return True
    *folders, name = path.lower().split("/")
    suffix = posixpath.splitext(name)[1].lstrip(".")
    is_pipeline = suffix in ("yml", "yaml") and not _PIPELINE_FOLDERS.isdisjoint(folders)
    return is_pipeline or suffix in _SOURCE_SUFFIXES or name.startswith(BUILD_SCRIPTS)


def could_name_a_script(path: str) -> bool:
    """Whether a credential file's name is also one that a command might have, such as `rotate_rsa`."""
    return "." not in posixpath.basename(path) and is_credential_file(path)
