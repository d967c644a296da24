"""The viewer's web server. It gives the page, answers the page's requests, and writes no file of the user's."""

import abc
import errno
import ipaddress
import secrets
import socket
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

import msgspec

from torsor.core.errors import TorsorError
from torsor.core.limits import checked_count
from torsor.drawing.page import page
from torsor.view.commands import Request

_USUAL_PORTS = (*range(8080, 8100), 0)
_LARGEST_REQUEST = 1_000_000  # bytes
_BINARY = "application/octet-stream"


class Site:
    """What is served: a page, and perhaps files."""

    def __init__(self, text: str) -> None:
        self.page = text.encode()

    def download(self, name: str) -> bytes | None:
        """The file of this name, if there is one."""
        return None


class InteractiveSite(Site, abc.ABC):
    """Its page posts requests to `token`. No other web site knows that, nor does the page of an earlier viewer."""

    def __init__(self, contents: dict[str, Any]) -> None:
        self.token = secrets.token_hex(16)
        super().__init__(page(contents | {"token": self.token}, connects=True))

    @abc.abstractmethod
    def answer(self, request: Request) -> bytes:
        """The packed state after the request, or nothing if the visitor has it. Several threads call this."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: "Server"

    def do_GET(self) -> None:
        if self._admitted():
            name, site = self.path.partition("?")[0][1:], self.server.site
            try:
                self._give(site.download(name) if name else site.page, _BINARY if name else "text/html; charset=utf-8")
            except TorsorError as error:
                self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def do_POST(self) -> None:
        if not self._admitted():
            return
        site, length = self.server.site, self.headers.get("Content-Length", "")
        if not (length.isdecimal() and int(length[:20]) <= _LARGEST_REQUEST):
            self._refuse(HTTPStatus.BAD_REQUEST, "a request must have a length, of at most 1 MB")
            return
        body = self.rfile.read(int(length))
        if not (isinstance(site, InteractiveSite) and self.path == f"/{site.token}"):
            self._refuse(HTTPStatus.NOT_FOUND, "this is not the viewer that gave you the page")
            return
        try:
            self._give(site.answer(msgspec.json.decode(body, type=Request)), _BINARY)
        except (msgspec.DecodeError, TorsorError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))

    def _admitted(self) -> bool:
        if self.server.closed:
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "The viewer has stopped.")
        elif not self.server.goes_by(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, "this viewer listens on loopback, so open it as localhost or 127.0.0.1")
        else:
            return True
        return False

    def _give(self, body: bytes | None, kind: str) -> None:
        if body is None:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")
        else:
            self._send(HTTPStatus.OK, body, {"Content-Type": kind})

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        headers = {"Content-Type": "text/plain; charset=utf-8", "Connection": "close"}
        self._send(status, reason.encode(errors="backslashreplace"), headers)

    def _send(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        always = {"Content-Length": str(len(body)), "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        for name, value in (headers | always).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is printed."""


class Server(socketserver.ThreadingTCPServer):
    """It listens at once, and serves from threads of its own between `start` and `close`."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would take a port that is in use
    site: Site

    def __init__(self, family: socket.AddressFamily, address: Any, host: str) -> None:
        self.address_family, self._given_host, self.closed = family, host.lower(), False
        self._thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        super().__init__(address, _Handler)
        self.host = str(self.server_address[0])

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}/"

    def goes_by(self, authority: str) -> bool:
        """On loopback, a name that is not this machine's belongs to a web site that points it here (DNS rebinding)."""
        if not ipaddress.ip_address(self.host).is_loopback:
            return True
        try:
            name = urlsplit(f"//{authority}").hostname or ""
            return name in ("localhost", self._given_host) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def start(self, site: Site) -> None:
        self.site = site
        self._thread.start()

    def close(self) -> None:
        self.closed = True
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a visitor who left
            super().handle_error(request, client_address)


def listen(host: str, port: int | None) -> Server:
    """Without a port, on the first usual one that is free."""
    if not isinstance(host, str) or not host.strip():
        raise TorsorError(f"host must be an address of this machine, such as 127.0.0.1, got {host!r}")
    for number in _USUAL_PORTS if port is None else [checked_count("port", port, least=0, most=65535)]:
        try:
            family, *_, address = min(socket.getaddrinfo(host, number, type=socket.SOCK_STREAM))  # IPv4 first
            return Server(family, address, host)
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)
            if code not in (errno.EADDRINUSE, errno.EACCES):
                raise TorsorError(
                    f"cannot listen on {host!r}; give an address of this machine, such as 127.0.0.1"
                ) from None
    reason = "is in use" if code == errno.EADDRINUSE else "is not allowed"
    raise TorsorError(f"port {port} of {host} {reason}; choose another, or none to take a free one")
