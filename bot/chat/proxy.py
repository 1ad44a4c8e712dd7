"""The proxy through which a platform is reached."""

from urllib.request import getproxies, proxy_bypass

from yarl import URL


def proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY and NO_PROXY. Loopback never goes through one, or the playground wouldn't work behind it."""
    host = URL(url).host or ""
    return None if host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host) else getproxies().get("https")
