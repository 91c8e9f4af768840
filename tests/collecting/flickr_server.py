"""A loopback stand-in for Flickr, written from the documentation of flickr.photos.search and licenses.getInfo."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

KEY = "a-key-for-tests-0123456789"
LICENCES = [
    {"id": 0, "name": "All Rights Reserved", "url": ""},
    {"id": 2, "name": "Attribution-NonCommercial License", "url": "https://creativecommons.org/licenses/by-nc/2.0/"},
    {"id": 4, "name": "Attribution License", "url": "https://creativecommons.org/licenses/by/2.0/"},
    {"id": 9, "name": "Public Domain Dedication (CC0)", "url": "https://creativecommons.org/publicdomain/zero/1.0/"},
]


def jpeg(number):
    Image.new("RGB", (16, 16), "teal").save(file := io.BytesIO(), "JPEG", comment=str(number))
    return file.getvalue()


class Server(ThreadingHTTPServer):
    """`faults` are (status, headers, body) answers given before the API's own; `files` replace photos' answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.api_url = f"{self.origin}/services/rest/"
        self.photos, self.faults, self.files, self.calls, self.downloads = [], [], {}, [], []
        self.honours_licence = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, count=1, step=60, **fields):
        """Each photo is `step` seconds older than the one before."""
        for number in range(len(self.photos) + 1, len(self.photos) + count + 1):
            usual = {"id": str(number), "owner": f"{number}@N01", "ownername": f"Owner {number}", "title": "Untitled"}
            usual |= {"license": "4", "tags": "blackbackground", "dateupload": str(1_735_000_000 - number * step)}
            self.photos.append(usual | {"url_z": f"{self.origin}/photos/{number}"} | fields)

    def answer(self, query):
        if query.get("api_key") != KEY:
            return {"stat": "fail", "code": 100, "message": f"Invalid API Key ({query.get('api_key')})"}
        if query["method"] == "flickr.photos.licenses.getInfo":
            return {"stat": "ok", "licenses": {"license": LICENCES}}
        if not {"tags", "min_upload_date"} & query.keys():
            return {"stat": "fail", "code": 3, "message": "Parameterless searches have been disabled"}
        tags = set(query.get("tags", "").replace(" ", "").split(",")) - {""}
        combine = all if query.get("tag_mode") == "all" or not tags else any
        earliest, latest = int(query.get("min_upload_date", 0)), int(query.get("max_upload_date", 2**40))
        found = [
            photo
            for photo in self.photos
            if earliest <= int(photo["dateupload"]) <= latest
            and combine(tag in photo["tags"].split() for tag in tags)
            and (photo["license"] in query["license"].split(",") or not self.honours_licence)
        ]
        size, page = min(int(query.get("per_page", 100)), 500), int(query.get("page", 1))
        asked = query.get("extras", "").replace("owner_name", "ownername").replace("date_upload", "dateupload")
        shown = {"id", "owner", "title", *asked.split(",")}
        listed = [{k: v for k, v in p.items() if k in shown} for p in found[:4000][(page - 1) * size : page * size]]
        counts = {"page": page, "pages": -(-len(found) // size), "perpage": size, "total": str(len(found))}
        return {"stat": "ok", "photos": counts | {"photo": listed}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path.startswith("/photos/"):
            number = int(url.path.removeprefix("/photos/"))
            server.downloads.append(number)
            status, headers, body = server.files.get(number) or (200, {}, jpeg(number))
        else:
            server.calls.append(query := dict(parse_qsl(url.query)))
            text = json.dumps(server.answer(query))
            text = text if query.get("nojsoncallback") == "1" else f"jsonFlickrApi({text})"
            status, headers, body = server.faults.pop(0) if server.faults else (200, {}, text.encode())
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
