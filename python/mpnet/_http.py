"""One exchange with the hub, with Python's own TLS. Redirects and retries are the library's."""

import functools
import http.client
import os
import ssl
import urllib.error
import urllib.request

from . import _core

BROKEN = (OSError, http.client.HTTPException)
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_LONGEST_TIMEOUT = 3600


class UnreachableError(Exception):
    pass


@functools.cache
def _context(certificates: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=certificates)


class Answer:
    def __init__(self, method: str, url: str, headers: dict[str, str], timeout: int) -> None:
        headers["user-agent"] = f"mpnet.cpp/{_core.version()}"
        certificates = next(filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)), None)
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.UnknownHandler())
        try:
            opener.add_handler(urllib.request.HTTPSHandler(context=_context(certificates)))
        except OSError as error:
            raise UnreachableError(f"cannot read the certificates in {certificates}") from error
        try:
            request = urllib.request.Request(url, headers=headers, method=method)
            self._response = opener.open(request, timeout=min(timeout, _LONGEST_TIMEOUT))
        except (urllib.error.URLError, ValueError) as error:
            raise UnreachableError(getattr(error, "reason", error)) from error
        self.status = self._response.status
        self.headers = {name.lower(): value for name, value in self._response.headers.items()}

    def read(self) -> bytes:
        """Whatever has arrived, or nothing at the end."""
        data = bytes(self._response.read1(1 << 20))
        if not data and self._response.length:
            raise ConnectionError("the transfer was cut off")
        return data
