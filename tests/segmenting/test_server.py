import io
import socket
import struct
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import urllib3
from PIL import Image
from redness import RED, disc, overlap, put, scene

from vegan_tf.cli.serve import _token
from vegan_tf.data.entries import find_entries
from vegan_tf.training.settings import make_settings

HTTP = urllib3.PoolManager(retries=False, timeout=60)


def encoded(pixels, format="PNG", **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


PHOTO = encoded(scene())


def post(url, content=PHOTO, name="a.png", headers=None, **fields):
    return HTTP.request("POST", url, fields={"file": (name, content), **fields}, headers=headers)


def picture(response):
    assert response.status == 200, response.data
    return Image.open(io.BytesIO(response.data))


def begun(url, head):
    """A request of which only the head has been sent."""
    connection = socket.create_connection(("127.0.0.1", urllib3.util.parse_url(url).port), timeout=20)
    kind = "Content-Type: multipart/form-data; boundary=b"
    connection.sendall(f"POST /api/segment HTTP/1.1\r\nHost: localhost\r\n{kind}\r\n{head}\r\n\r\n".encode())
    return connection


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    put((folder := tmp_path_factory.mktemp("album")) / "a sharp.png")
    Image.fromarray(scene(disc(softness=60))).save(folder / "b hazy.png")
    (folder / "broken.jpg").write_bytes(b"no")
    return folder


@pytest.fixture(scope="module")
def url(serve, folder):
    return serve(folder, f"--examples={folder}/saved")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"write": "mask", "grow": "3"},
        {"background": "ffcc00", "canvas": "100x80", "margin": "10%", "format": "webp"},
        {"blur": "2"},
        {"drop": "56,48", "keep": "150,110", "write": "alpha"},
    ],
)
def test_it_gives_the_bytes_that_the_command_gives(url, command, redness_model, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    expected = command("vegan_segment", f"--model={redness_model}", *flags, "-", input=PHOTO, text=False).stdout
    assert post(url + "api/segment", **options).data == expected


def test_options_may_be_in_the_query_and_a_background_is_uploaded(url, segmenter):
    assert picture(post(url + "?write=mask")).mode == "L"
    response = post(url + "api/segment", background=("b.png", encoded(np.full((9, 9, 3), 7, np.uint8))))
    assert picture(response).getpixel((159, 119)) == (7, 7, 7)
    assert float(response.headers["X-Score"]) == pytest.approx(segmenter(PHOTO).score, abs=1e-4)


def test_rembg_s_clients_get_what_they_expect(url, segmenter):
    result, remove = segmenter(PHOTO), url + "api/remove"
    response = post(remove, encoded(scene(), "JPEG"), model="u2net", a="true", af="240", extras="{}")
    assert (response.headers["Content-Type"], picture(response).mode) == ("image/png", "RGBA")
    assert np.array_equal(picture(post(remove, om="true")), result.alpha)
    assert np.array_equal(picture(post(remove, om="true", ppm="true")), result.mask)
    on_blue = picture(post(remove + "?bgc=0,0,255,128"))
    assert (on_blue.getpixel((159, 119)), on_blue.getpixel((56, 48))) == ((0, 0, 255, 128), (*RED, 255))
    assert post(remove, bgc="blue").status == 400


def test_it_fetches_no_url_and_reads_no_named_path(url, folder):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        assert HTTP.request("GET", f"{url}api/remove?url=http://127.0.0.1:{bait.getsockname()[1]}/").status == 405
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
    path = str(folder / "a sharp.png")
    assert "is no colour" in post(url + "api/segment", background=path).json()["detail"]
    assert post(url + "api/segment", background_file=path).status == 400
    assert HTTP.request("POST", url + "api/segment", fields={"file": path}).status == 400
    assert HTTP.request("GET", url + "page/%2e%2e/app.py").status == 404
    assert HTTP.request("GET", url + "api/page/album/-1").status == 404


@pytest.mark.parametrize(
    "headers",
    [{"Host": "shop.example"}, {"Origin": "http://shop.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_other_sites_are_refused(url, headers):
    assert post(url + "api/segment", headers=headers).status == 403
    assert HTTP.request("GET", url + "api/page/album/0", headers=headers).status == 403
    assert post(url + "api/segment", headers={"Origin": url.rstrip("/")}).status == 200


def test_any_address_but_the_loopback_gets_a_token_which_requests_must_carry(serve):
    assert _token(None, "127.0.0.1") is None and len(_token(None, "0.0.0.0")) >= 32
    url = serve("--token=s3cret")
    for headers in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "Bearer sécret"}):
        assert post(url, headers=headers).status == HTTP.request("GET", url + "api/page/album").status == 401
    assert post(url, headers={"Authorization": "Bearer s3cret", "Host": "studio:7000"}).status == 200
    assert HTTP.request("GET", url + "health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (b"", {}, "it is empty"),
        (b"<html>", {}, "damaged, or not a JPEG"),
        (PHOTO + PHOTO, {}, "more than one picture"),
        (PHOTO, {"grwo": "1"}, "did you mean grow"),
        (PHOTO, {"grow": "much"}, "grow: input should be a valid integer"),
        (PHOTO, {"write": "coco"}, "an answer is one of"),
        (PHOTO, {"keep": "900,1"}, "lies outside the photo"),
    ],
    ids=range(7),
)
def test_bad_requests_get_their_cause(url, content, fields, cause):
    response = post(url + "api/segment", content, **fields)
    assert response.status == 400 and cause in response.json()["detail"]


def test_what_is_too_large_is_refused_unread(url):
    with begun(url, "Content-Length: 200000001") as connection:
        assert b" 413 " in connection.recv(100)
    head = b"IHDR" + struct.pack(">II", 20_000, 20_000) + PHOTO[24:29]
    response = post(url, PHOTO[:12] + head + struct.pack(">I", zlib.crc32(head)) + PHOTO[33:])
    assert response.status == 413 and "20000x20000" in response.json()["detail"]
    with begun(url, "Transfer-Encoding: chunked") as connection:
        start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        for chunk in (start, *[bytes(10**7)] * 21):
            connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert b" 413 " in connection.recv(100)


def until(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_full_queue_says_so_and_recovers_and_tensorflow_is_never_loaded(serve):
    url = serve("--workers=1", "--queue=1")
    with begun(url, "Content-Length: 999"), begun(url, "Content-Length: 999"):
        assert HTTP.request("GET", url + "health").status == 200
        assert post(url).status == 503
    until(lambda: post(url).status == 200)
    libraries = Path(f"/proc/{serve.process.pid}/maps").read_text()
    assert "onnxruntime" in libraries and "libtensorflow" not in libraries


def test_the_api_describes_itself_without_other_sites(url):
    paths = HTTP.request("GET", url + "openapi.json").json()["paths"]
    form = paths["/api/segment"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["file"] and {"keep", "canvas", "write"} <= form["properties"].keys()
    page = HTTP.request("GET", url + "docs").data.decode()
    assert "POST /api/remove" in page and "<script" not in page


def test_the_folder_is_listed_least_certain_first(url, folder):
    listing = until(lambda: (found := HTTP.request("GET", url + "api/page/album").json())["scored"] == 3 and found)
    assert [photo["name"] for photo in listing["photos"]] == ["b hazy.png", "a sharp.png"]
    content = HTTP.request("GET", f"{url}api/page/album/{listing['photos'][0]['number']}").data
    assert content == (folder / "b hazy.png").read_bytes()


def test_examples_are_saved_for_training_and_nothing_is_lost(url, folder):
    (turned := Image.Exif())[0x0112] = 6
    sideways, save = encoded(np.rot90(scene()), "JPEG", exif=turned), url + "api/page/example"
    first = post(save, sideways, "../../up/IMG_mask.jpg").json()["name"]
    second = post(save, PHOTO, "IMG_mask.jpg").json()["name"]
    assert post(save, PHOTO, "renamed.png", drop="56,48").json()["name"] == second != first
    assert (folder / "saved" / first).read_bytes() == sideways

    settings = make_settings(inputs=folder, examples=folder / "saved", run_dir=folder / "run")
    masks = {entry.name: entry.mask for entry in find_entries(*settings.photo_sets["examples"])}
    assert masks.keys() == {first, second}
    assert overlap(np.asarray(Image.open(masks[first].place)) > 0, disc() > 0.5) > 0.9
    assert not np.asarray(Image.open(masks[second].place)).any()

    Image.new("L", (160, 120), 255).save(masks[second].place)
    assert post(save).status == 409 and np.asarray(Image.open(masks[second].place)).all()


def test_a_port_in_use_is_one_line(url, command, redness_model):
    done = command("vegan_serve", f"--model={redness_model}", f"--port={urllib3.util.parse_url(url).port}")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "choose another --port" in done.stderr
