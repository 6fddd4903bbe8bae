"""Files that exist to hold credentials. They are never shown to a reviewer, masked or not."""

import re

_NAMES = re.compile(
    r"""
      \.env(?:rc)?(?:[._~-].*)? | .*\.env(?:\.[\w-]+)? | \.flaskenv | \.dev\.vars(?:\..*)?
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[._-].*)? | .*_(?:rsa|dsa|ecdsa|ed25519) | ssh_host_\w+_key
    | .*\.(?:pem|key|p8|p12|pfx|pkcs8|pkcs12|ppk|jks|keystore|keytab|kdbx?|keychain(?:-db)?|ovpn|htpasswd)
    | .*\.tfstate(?:\..*)? | (?:.*\.)?secrets?\.(?:auto\.)?tfvars(?:\.json)?
    | [._]netrc | \.pgpass | \.pypirc | \.git-credentials | \.s3cfg | \.boto | \.my\.cnf | \.dockercfg | htpasswd
    | \.vault[_-](?:token|pass(?:word)?)(?:\.txt)? | kubeconfig | secring\.gpg | \.secrets
    | \.?(?:application_default_)?credentials(?:\.(?:json|csv|ini|toml|ya?ml))?
    | client_secrets?(?:_.*)?\.json | service[_-]?account(?:[_-]?key)?\.json | .*-firebase-adminsdk-.*\.json
    """,
    re.VERBOSE | re.DOTALL,
)
_PATHS = (
    *("/.docker/config.json", "/.kube/config", "/.codex/auth.json", "/.config/gh/hosts.yml"),
    "/.streamlit/secrets.toml",
)
_TEMPLATE = re.compile(r"(?:^|[._-])(?:examples?|samples?|template|tmpl|tpl|dist|defaults|schema|j2|pub)(?:$|[._-])")
# A name alone must not hide code or prose from review: `.env.py` and `id_rsa_parser.go` are source.
_SOURCE = re.compile(
    r"\.(?:py|pyi|[cm]?[jt]sx?|rb|go|rs|java|kt|cs|php|swift|c|h|cc|cpp|hpp|exs?|lua|pl|sh|bash|zsh|ps1|vue|md|rst)$"
)


def is_credential_file(path: str) -> bool:
    path = f"/{path.lower()}"
    name = path.rpartition("/")[2]
    if _NAMES.fullmatch(name):
        return not _TEMPLATE.search(name) and not _SOURCE.search(name)
    return path.endswith(_PATHS)
