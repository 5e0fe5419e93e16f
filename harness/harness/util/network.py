"""HTTP clients that work behind a proxy and with a company's own certificate authority.

httpx2 takes proxies from the environment, and trusts the system's certificate authorities.
It is slow to import, so `harness` itself does not import this module.
"""

from typing import Any, TypeVar

import httpx2

from harness.util.errors import UserError
from harness.util.secrets import redacted

AnyClient = TypeVar("AnyClient", httpx2.Client, httpx2.AsyncClient)

# These bypass any proxy, which would connect to its own machine instead of ours.
LOOPBACK = ("localhost", "127.0.0.0/8", "0.0.0.0", "[::1]")


def open_client(kind: type[AnyClient], **settings: Any) -> AnyClient:
    """Create a client. Raises `UserError` if the proxy or certificate settings are unusable."""
    try:
        return kind(mounts={f"all://{host}": None for host in LOOPBACK}, **settings)
    except (OSError, ValueError, httpx2.InvalidURL) as error:
        raise UserError(
            f"The proxy or SSL_CERT_FILE that is set cannot be used: {redacted(str(error))}"
        ) from None


def advice_on(error: BaseException) -> str | None:
    """Say what to do if a connection failed at a proxy or a certificate, and else return None."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return (
            "If you trust its certificate authority, add that to the system's, "
            "or name its file in SSL_CERT_FILE."
        )
    if isinstance(error, httpx2.ProxyError):
        return "Check the proxy in ALL_PROXY or HTTPS_PROXY, or name the host in NO_PROXY."
    return None
