"""The proxy and the certificates for one address, from the environment.

The SDKs would each read every proxy variable in a way of their own, and fail on ones that the address does not use.
"""

import ssl
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from crossreview_hooks.reviewers.base import ReviewerError


def http_options(address: str) -> dict[str, Any]:
    """For an httpx client that talks to this address alone."""
    proxy = _proxy_for(address)
    uses_tls = "https" in (urlsplit(address).scheme, proxy and proxy.url.scheme)
    certificates = _users_certificates() if uses_tls else _usual_certificates()
    return {"proxy": proxy, "verify": certificates, "trust_env": False}


def _users_certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        message = f"The certificates that SSL_CERT_FILE or SSL_CERT_DIR names cannot be loaded: {error.strerror}."
        raise ReviewerError("setup", message, "Correct that variable, or unset it.") from error


@cache
def _usual_certificates() -> ssl.SSLContext:
    """A plain address needs them only if it redirects. They take 14 ms to load."""
    return httpx2.create_ssl_context(trust_env=False)


def _proxy_for(address: str) -> httpx2.Proxy | None:
    url = httpx2.URL(address)
    proxies = getproxies()
    kind = url.scheme if url.scheme in proxies else "all"
    if kind not in proxies or any(_covers(entry, url) for entry in proxies.get("no", "").replace(",", " ").split()):
        return None
    scheme, _, rest = proxies[kind].rpartition("://")
    if scheme == "socks":  # as GNOME writes it
        scheme = "socks5"
    try:
        return httpx2.Proxy(f"{scheme or 'http'}://{rest}")
    except (ValueError, httpx2.InvalidURL):  # their words can hold the proxy's password
        message = f"{kind.upper()}_PROXY is not the address of an HTTP or SOCKS5 proxy."
        raise ReviewerError("setup", message, f"Correct it, or add {url.host} to NO_PROXY.") from None


def _covers(entry: str, url: httpx2.URL) -> bool:
    """Whether an entry of NO_PROXY does: `*`, an IP address or range, or a domain with or without a port."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.lower().rpartition("://")[2].lstrip("*.")
    names = (f".{url.host}", f".{url.netloc.decode()}")
    return entry == "*" or any(name.endswith(f".{domain}") for name in names)
