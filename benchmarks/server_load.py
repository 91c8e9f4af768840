"""vegan_serve under load on the loopback, against rembg's own server with u2netp. Prints a Markdown table.

    python benchmarks/server_load.py --photos=photos/ [--peer=rembg-venv/bin/rembg --peer_model=u2netp.onnx]

The peer needs `rembg[cpu,cli]`. Memory is the server's resident set, read from /proc, after each fifth of the requests.
"""

import argparse
import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

CLIENTS = 32
HTTP = urllib3.PoolManager(maxsize=CLIENTS, retries=False, timeout=600)


@contextlib.contextmanager
def serving(*line, **environment):
    """The address and the process of a server that has been given a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | environment}
    with subprocess.Popen([*map(str, line), "--host=127.0.0.1", f"--port={port}"], **quiet) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    sys.exit(f"{line[0]} did not start")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.terminate()


def _answers(port):
    with socket.socket() as connection:
        return not connection.connect_ex(("127.0.0.1", port))


def post(url, photo, fields=()):
    response = HTTP.request("POST", url, fields=[("file", (photo.name, photo.read_bytes())), *fields])
    if response.status != 200:
        sys.exit(f"{url} answered {response.status}: {response.data[:200]}")
    return response


def load(name, url, server, photos, requests, fields=()):
    """Prints a row, and gives the requests a second."""
    turns, memory = itertools.cycle(photos), []
    with ThreadPoolExecutor(CLIENTS) as clients:

        def send(count):
            list(clients.map(lambda photo: post(url, photo, fields).status, itertools.islice(turns, count)))

        send(1)
        start = time.perf_counter()
        for _ in range(5):
            send(requests // 5)
            memory.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096 // 10**6)
    rate = requests // 5 * 5 / (time.perf_counter() - start)
    print(f"| {name} | {requests} | {rate:.1f} | {', '.join(map(str, memory))} |", flush=True)
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--model", default="default")
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--peer")
    parser.add_argument("--peer_model", type=Path, help="u2netp as an ONNX file; any weights will do")
    parser.add_argument("--peer_requests", type=int, default=160)
    options = parser.parse_args()
    photos = sorted(options.photos.iterdir())
    print("| | Requests | A second | MB |\n|---|---|---|---|")
    with serving(Path(sys.executable).with_name("vegan_serve"), f"--model={options.model}") as (url, server):
        ours = load("vegan_serve", f"{url}/api/remove", server, photos, options.requests)
    if options.peer:
        model = options.peer_model.resolve()
        query = urllib.parse.urlencode({"extras": json.dumps({"model_path": str(model)})})
        with serving(options.peer, "s", "--no-ui", BROWSER="true", U2NET_HOME=str(model.parent)) as (url, server):
            url, fields = f"{url}/api/remove?{query}", [("model", "u2net_custom")]
            print(f"| ratio | | {ours / load('rembg', url, server, photos, options.peer_requests, fields):.1f} | |")


if __name__ == "__main__":
    main()
