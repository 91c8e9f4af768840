"""What a request must pass before its body is read: who sent it, how large it is, and whether there is room."""

import asyncio
import ipaddress
import secrets
import urllib.parse

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 200_000_000
PATIENCE = 30  # seconds for which a body may stall

_ON_EVERY_ANSWER = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Gate:
    """ASGI middleware. With no `token`, only a loopback name is served. At most `room` uploads are in hand at once."""

    def __init__(self, app: ASGIApp, token: str | None, room: int) -> None:
        self._app, self._token, self._room = app, token, room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ON_EVERY_ANSWER)
            await send(message)

        uploads = scope["method"] not in ("GET", "HEAD")
        if refusal := self._refusal(Headers(scope=scope), uploads, is_open=not (uploads or "/api/" in scope["path"])):
            return await refusal(scope, receive, send_guarded)
        self._room -= uploads
        try:
            await self._app(scope, _bounded(receive) if uploads else receive, send_guarded)
        finally:
            self._room += uploads

    def _refusal(self, headers: Headers, uploads: bool, is_open: bool) -> JSONResponse | None:
        """What `is_open` holds nothing of the user's: the page, the docs and the health check."""
        host = headers.get("host", "")
        # Another site can point a name of its own at this machine, but it cannot know the token.
        if not self._token and not is_loopback(_name_in(host)):
            return _refused(403, "this server answers only to localhost; to serve other names, start it with --token")
        if is_open:
            return None
        origin = headers.get("origin", f"://{host}").partition("://")[2]
        if origin.lower() != host.lower() or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return _refused(403, "pages of other sites may not call this server")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = token.strip() if scheme.lower() == "bearer" else ""
        if self._token and not secrets.compare_digest(given.encode(), self._token.encode()):
            return _refused(401, "send the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return _refused(413, _too_long())
        if uploads and not self._room:
            return _refused(503, "the queue is full; try again in a moment", {"Retry-After": "1"})
        return None


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _name_in(host: str) -> str:
    try:
        return urllib.parse.urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _bounded(receive: Receive) -> Receive:
    """For a body that does not state its length, or that stalls and so would hold its place in the queue."""
    left = MOST_BYTES

    async def receive_bounded() -> Message:
        nonlocal left
        try:
            async with asyncio.timeout(PATIENCE):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"nothing of the upload came for {PATIENCE} seconds") from None
        if (left := left - len(message.get("body", b""))) < 0:
            raise HTTPException(413, _too_long())
        return message

    return receive_bounded


def _too_long() -> str:
    return f"a request may hold at most {MOST_BYTES / 10**6:g} MB"


def _refused(status: int, cause: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": cause}, status, headers)
