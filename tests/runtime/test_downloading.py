"""The first use of a backbone, against a stand-in for the hub."""

import http.server
import threading
import time
from pathlib import Path

import pytest
from huggingface_hub import constants

from vegan_tf import VeganError
from vegan_tf.backbones.downloading import downloaded_folder
from vegan_tf.backbones.sources import open_source

REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        if self.server.status:
            self.send_response(self.server.status)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", f'"{len(self.path):040x}"')
            self.send_header("Content-Length", "2")
            self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.requests, address = 200, 0, f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        for name, value in ("ENDPOINT", address), ("HUGGINGFACE_CO_URL_TEMPLATE", template), ("HF_HUB_OFFLINE", False):
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_announced_and_made_once(hub, caplog):
    caplog.set_level("INFO", "vegan_tf")
    folder = downloaded_folder("facebook/dinov2-small", REVISION)
    hub.status, hub.requests = 500, 0
    assert downloaded_folder("facebook/dinov2-small", REVISION) == folder and hub.requests == 0
    assert sum("Downloading facebook/dinov2-small" in line for line in caplog.messages) == 1


@pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_timeout_of_years_still_downloads(hub, monkeypatch, name):
    monkeypatch.setattr(constants, name, 10**9)
    assert Path(downloaded_folder("facebook/dinov2-small", REVISION), "config.json").read_text() == "{}"


def test_other_bytes_than_the_published_ones_are_refused(hub):
    with pytest.raises(VeganError, match="damaged; delete it"):
        open_source().read()


@pytest.mark.parametrize(("status", "cause"), [(429, "limiting requests"), (503, "status 503"), (None, "no answer")])
def test_a_hub_that_refuses_is_named_at_once(hub, status, cause):
    hub.status, start = status, time.monotonic()
    with pytest.raises(VeganError, match=f"{cause}.*--backbone"):
        open_source().read()
    assert hub.requests == 1 and time.monotonic() - start < 5


def test_a_home_that_cannot_be_written_is_not_blamed_on_the_download(hub, tmp_path):
    (tmp_path / "hub").write_text("a file")
    with pytest.raises(VeganError, match=r"cannot keep.*HF_HOME"):
        open_source().read()
    assert hub.requests == 0
