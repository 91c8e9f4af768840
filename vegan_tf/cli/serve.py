"""vegan_serve: cut-outs over HTTP, and a page for correcting them."""

import functools
import logging
import os
import re
import secrets
import socket
from pathlib import Path

from absl import flags
from PIL import Image

from vegan_tf.cli import common, model_flags
from vegan_tf.errors import VeganError, needs_extra
from vegan_tf.parallel import default_workers

log = logging.getLogger("vegan_tf.serve")

USAGE = """
Serves a model on this machine: over HTTP, and as a page on which you correct its results with clicks.

  vegan_serve [--model=RUN] [--port=N] [FOLDER]
  curl -F file=@photo.jpg http://localhost:7000/api/segment -o cutout.png

The page lists the photos in FOLDER, least certain first. /docs describes the API.
"""


def main() -> None:
    values = flags.FlagValues()
    text, integer = (
        functools.partial(kind, flag_values=values) for kind in (flags.DEFINE_string, flags.DEFINE_integer)
    )
    integer("port", 7000, "The port. 0 takes any that is free.", lower_bound=0, upper_bound=65535)
    text("host", "127.0.0.1", "The address to listen on. Any but the loopback needs a token.")
    text("token", None, "What requests must carry. Default: VEGAN_TOKEN, or else a new one where one is needed.")
    text("examples", "corrected", "The folder in which the page saves examples, for vegan_train --examples.")
    text("example_masks", None, "Another folder for their masks.")
    integer("queue", 64, "Requests that may wait for a worker. Further ones get status 503.", lower_bound=0)
    model_flags.define(values)
    common.run(USAGE, values, _serve, takes_arguments=True)


def _serve(values: flags.FlagValues, folders: list[str]) -> None:
    with needs_extra("serve", "the server needs"):
        import uvicorn

        from vegan_tf.server.album import Album
        from vegan_tf.server.app import make_app
        from vegan_tf.server.examples import Examples
        from vegan_tf.server.workshop import Workshop
    if len(folders) > 1:
        raise VeganError("give one folder of photos, or none")
    Image.MAX_IMAGE_PIXELS = None  # the reader has its own limit
    saved = [Path(place).expanduser() for place in (values.examples, values.example_masks or values.examples)]
    if taken := [place for place in saved if place.is_file()]:
        raise VeganError(f"{taken[0]} is a file, and examples are saved in a folder")
    examples, given = Examples(*saved), values.token or os.environ.get("VEGAN_TOKEN")
    token = _token(given, values.host)
    album = Album(Path(folders[0]).expanduser() if folders else None, examples)
    with _listening(values.host, values.port) as listener:
        workers = values.workers or default_workers()
        app = make_app(Workshop(model_flags.load(values), workers), album, examples, token, workers + values.queue)
        name = {"0.0.0.0": "localhost", "::": "localhost"}.get(values.host, values.host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/"
        log.info("Serving at %s%s", address, f"#token={token}" if token and not given else "")
        log.info("Examples are saved in %s. Ctrl-C stops.", examples.photos)
        config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=10, ws="none")
        uvicorn.Server(config).run([listener])


def _token(given: str | None, host: str) -> str | None:
    from vegan_tf.server.gate import is_loopback

    if given and not re.fullmatch(r"[!-~]+", given):
        raise VeganError("a token has only ASCII letters, digits and punctuation")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise VeganError(f"cannot listen on {host}, port {port}: {cause}; choose another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms after its headers
    return listener
