"""Who can reach a viewer: the address that it listens on, and the requests that it answers."""

import errno
import os
import re
import socket
import warnings
from ipaddress import ip_address
from typing import TYPE_CHECKING

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, require_count

if TYPE_CHECKING:
    from websockets.http11 import Request

LOOPBACK = "127.0.0.1"
# A page under this policy can load nothing from anywhere.
OFFLINE_POLICY = "default-src 'unsafe-inline' 'unsafe-eval' data: blob:"
_USUAL_PORTS = range(8080, 8180)
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port, it takes the first that is free from 8080."""
    if not (isinstance(host, str) and host):
        raise ConfigError(f"the viewer's host must be a name or an address, got {describe(host)}")
    if port is not None:
        require_count("port", port, 0, 65535)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempt in [*_USUAL_PORTS, 0] if port is None else [int(port)]:
        try:
            listener = socket.create_server((host, attempt), family=family)
            break
        except (OSError, TypeError, ValueError) as error:
            number = getattr(error, "errno", None)
            if number != errno.EADDRINUSE or port is not None or not attempt:
                cause = os.strerror(number) if number and number > 0 else "no such host"
                raise ConfigError(
                    f"the viewer cannot listen on {host!r}, port {attempt} ({cause}); give an "
                    "address of this machine and a free port, or leave them out"
                ) from error
    if not _is_loopback(host):
        warnings.warn(
            f"the viewer listens on {host}, with no password: anyone who can reach that address "
            "can watch and drive the simulation. Prefer the default and an SSH tunnel",
            RuntimeWarning,
            stacklevel=3,
        )
    return listener


def url_of(listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    address = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def refusal(request: "Request", host: str) -> str | None:
    """Why a request to a viewer that listens on `host` is refused, if it is."""
    asked = ",".join(request.headers.get_all("Host")).lower()
    match = _HOST_HEADER.fullmatch(asked)
    own = {"localhost", host.lower(), *[socket.gethostname().lower()] * (not _is_loopback(host))}
    # Any other name could be a stranger's, pointed at this machine. An address cannot.
    if not (match and (_is_address(name := match[1] or match[2]) or name in own)):
        return "Open the viewer by its address, or as localhost."
    origins = [origin.lower() for origin in request.headers.get_all("Origin")]
    is_own_page = origins in ([f"http://{asked}"], [f"https://{asked}"])
    if (origins or "Upgrade" in request.headers) and not is_own_page:
        return "Only the viewer's own page may connect."
    # viser's page would take another server from its query, and run the scripts that that sends.
    return None if request.path == "/" else "The viewer has one page, at /."


def page_headers(request: "Request") -> dict[str, str]:
    """The page may talk to its own server only, and no other page may frame it."""
    host = request.headers["Host"]
    connections = f"connect-src 'self' ws://{host} wss://{host} data: blob:"
    return {"Content-Security-Policy": f"{OFFLINE_POLICY}; {connections}; frame-ancestors 'none'"}


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
