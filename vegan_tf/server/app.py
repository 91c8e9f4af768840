"""The routes."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from vegan_tf import release
from vegan_tf.data.decoding.stored import TooLarge
from vegan_tf.errors import VeganError
from vegan_tf.server import answers, forms
from vegan_tf.server.album import Album
from vegan_tf.server.api_page import api_page
from vegan_tf.server.examples import Examples, Retouched
from vegan_tf.server.gate import Gate
from vegan_tf.server.workshop import Workshop

PAGE = Path(__file__).with_name("page")

_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "A bad picture or field. `detail` gives the cause, as in every refusal."},
    401: {"description": "The server has a token, and the request lacks it."},
    413: {"description": "The body or the picture is past its limit."},
    503: {"description": "The queue is full."},
}
_PICTURE = {200: {"description": "The picture. X-Score is its quality score.", "content": {"image/*": {}}}}


def make_app(workshop: Workshop, album: Album, examples: Examples, token: str | None, room: int) -> FastAPI:
    """`token` and `room` are the gate's."""

    @contextlib.asynccontextmanager
    async def scoring(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(album.score(workshop))
        yield
        task.cancel()

    # FastAPI's own docs would load their scripts from another site.
    app = FastAPI(title="vegan-tf", version=release(), docs_url=None, redoc_url=None, lifespan=scoring)
    app.add_middleware(Gate, token=token, room=room)
    app.add_exception_handler(VeganError, _refusal)
    app.add_exception_handler(OSError, _refusal)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))

    def upload(path: str, form: type[forms.PhotoForm], answer: Callable[..., Response], summary: str = "") -> None:
        """A route that takes a photo. One with no `summary` is left out of the docs."""

        async def route(request: Request) -> Response:
            async with forms.filled(form, request) as fields:
                return await workshop.run(functools.partial(answer, fields, workshop))

        described = {"summary": summary, "responses": _PICTURE | _REFUSALS, "openapi_extra": forms.described(form)}
        app.post(path, response_class=Response, include_in_schema=bool(summary), **described)(route)  # type: ignore

    upload("/api/segment", forms.SegmentForm, answers.segment, "A cut-out, mask or edit, as vegan_segment makes it")
    upload("/", forms.SegmentForm, answers.segment)
    upload("/api/remove", forms.RembgForm, answers.remove, "A cut-out, as rembg's server gives it")
    upload("/api/page/cutout", forms.MarkedForm, answers.shown_cutout)
    upload("/api/page/photo", forms.PhotoForm, answers.shown_photo)
    upload("/api/page/example", forms.MarkedForm, functools.partial(answers.save_example, examples=examples))

    @app.get("/health", summary="Whether the server is up. It needs no token")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/api/remove", include_in_schema=False)
    async def fetches_nothing() -> None:
        raise HTTPException(405, "this server fetches no URL; POST the photo in the field file", {"Allow": "POST"})

    @app.get("/api/page/album", include_in_schema=False)
    def listing() -> dict:
        return album.listing()

    @app.get("/api/page/album/{number}", include_in_schema=False)
    def photo(number: int) -> Response:
        if not (0 <= number < len(album.paths) and album.paths[number].is_file()):
            raise HTTPException(404, "the folder no longer has this photo")
        return FileResponse(album.paths[number], media_type="application/octet-stream")

    app.get("/docs", include_in_schema=False)(lambda: HTMLResponse(api_page(app.openapi())))
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))
    app.mount("/page", StaticFiles(directory=PAGE))
    return app


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, OSError):
        return JSONResponse({"detail": f"the server cannot use its files: {error.strerror}"}, 500)
    too_large = isinstance(error, TooLarge) or isinstance(error.__cause__, TooLarge)
    return JSONResponse({"detail": str(error)}, 413 if too_large else 409 if isinstance(error, Retouched) else 400)
