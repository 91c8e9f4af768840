"""Requests one at a time, paced, and tried again. No message from here holds the address, which may hold a key."""

import contextlib
import json
import logging
import re
import time
import urllib.request
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import urllib3

from vegan_tf.errors import VeganError

log = logging.getLogger(__name__)

ATTEMPTS = 6
TIMEOUT = 30
MAX_BYTES = 32 << 20
LONGEST_WAIT = 3600
# Wikimedia's robot policy allows 25 Mbit/s, and asks for five seconds' rest after a slow answer or a refusal.
BYTES_A_SECOND = 2_500_000
SLOW, REST = 1.0, 5.0


class Refused(VeganError):
    """An answer that asking again would not change."""


class Unavailable(VeganError):
    """A failure that may pass."""


class Client:
    """`pause` is the least number of seconds between requests, and scales every other wait of the client's own."""

    def __init__(self, agent: str, pause: float) -> None:
        self._headers = urllib3.make_headers(user_agent=agent, accept_encoding="gzip")
        self._pause, self._next_request = pause, 0.0
        self._pools: dict[str | None, urllib3.PoolManager] = {None: urllib3.PoolManager()}

    def download(self, url: str) -> bytes:
        return self._retrying(url, lambda body: body, rests=False)

    def call[Parsed](self, url: str, parse: Callable[[Any], Parsed], secret: str = "") -> Parsed:
        """`parse` takes the JSON answer, and raises `Unavailable` or `Refused` where that reports an error."""

        def read(body: bytes) -> Parsed:
            try:
                # A server may quote the request, and what it says reaches messages and the credits.
                return parse(json.loads(body.replace(secret.encode(), b"***") if secret else body))
            except ValueError, LookupError, TypeError, AttributeError:
                raise Unavailable("an answer that is not the API's JSON") from None

        return self._retrying(url, read, rests=True)

    def _retrying[Parsed](self, url: str, read: Callable[[bytes], Parsed], rests: bool) -> Parsed:
        # The pool's own retries would miss the errors that both APIs report with status 200.
        retry = urllib3.Retry(ATTEMPTS - 1, backoff_factor=REST * self._pause, retry_after_max=LONGEST_WAIT)
        while True:
            response = None
            try:
                response, body = self._get(url, rests)
                if response.status != 200:
                    passing = response.status in (408, 429) or response.status >= 500
                    raise (Unavailable if passing else Refused)(f"HTTP {response.status}")
                return read(body)
            except Unavailable as error:
                try:
                    retry = retry.increment()
                except urllib3.exceptions.MaxRetryError:
                    raise error from None
                log.info("%s; waiting to try again", error)
                self._next_request = time.monotonic() + REST * self._pause
                with contextlib.suppress(urllib3.exceptions.InvalidHeader):
                    retry.sleep(response)

    def _get(self, url: str, rests: bool) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        time.sleep(max(0, self._next_request - time.monotonic()))
        start = time.monotonic()
        try:
            # A redirect would get round the check on a photo's host, and for a deleted photo it leads to a placeholder.
            options: dict[str, Any] = {"retries": False, "redirect": False, "preload_content": False}
            with self._pool(url).request("GET", url, headers=self._headers, timeout=TIMEOUT, **options) as response:
                body = b""
                for part in response.stream(1 << 20):
                    if len(body := body + part) > MAX_BYTES:
                        raise Refused(f"an answer of over {MAX_BYTES >> 20} MB")
        except urllib3.exceptions.HTTPError as error:
            raise Unavailable(getattr(error.__cause__, "strerror", None) or "the connection failed") from None
        self._next_request = start + max(self._pause, len(body) / BYTES_A_SECOND)
        if rests and time.monotonic() - start > SLOW:
            self._next_request = time.monotonic() + REST * self._pause
        return response, body

    def _pool(self, url: str) -> urllib3.PoolManager:
        """urllib3 leaves the environment's proxy to its caller."""
        address = urllib3.util.parse_url(url)
        proxy = urllib.request.getproxies().get(address.scheme or "")
        if not proxy or urllib.request.proxy_bypass(address.host or ""):
            return self._pools[None]
        if proxy not in self._pools:
            user = urllib3.util.parse_url(proxy).auth
            headers = urllib3.make_headers(proxy_basic_auth=user and unquote(user))
            self._pools[proxy] = urllib3.ProxyManager(
                proxy if "://" in proxy else f"http://{proxy}", proxy_headers=headers
            )
        return self._pools[proxy]


def _without_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"api_key=[^&\s]*", "api_key=***", record.getMessage()), ()
    return True


logging.getLogger("urllib3.connectionpool").addFilter(_without_keys)  # it logs each address, for debugging
