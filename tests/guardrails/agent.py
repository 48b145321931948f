"""An app that does as a test asks, and says what came of it."""

import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ME = f"{os.environ.get('VERSION', 'one')} {socket.gethostname()}"
seen: set[str] = set()
held: list[socket.socket] = []


def connect(to: str) -> socket.socket:
    host, port = to.split(":")
    return socket.create_connection((host, int(port)), timeout=90)


def ask(connection: socket.socket) -> str:
    with connection:
        connection.sendall(b"GET /me HTTP/1.0\r\n\r\n")
        return connection.makefile("rb").read().partition(b"\r\n\r\n")[2].decode() or "empty"


def attempt(what: str, **given: str) -> str:
    try:
        return str(act(what, given))
    except OSError as error:
        return type(error).__name__


def keep_calling(to: str) -> None:
    while True:
        seen.add(attempt("call", to=to))
        time.sleep(0.01)


def act(what: str, given: dict[str, str]) -> object:
    if what == "call":
        return ask(connect(given["to"]))
    if what == "resolve":
        return socket.gethostbyname(given["name"])
    if what == "hold":
        held.append(connect(given["to"]))
    if what == "use-held":
        return ask(held.pop())
    if what == "keep-calling":
        threading.Thread(target=keep_calling, args=[given["to"]], daemon=True).start()
    if what == "seen":
        return ",".join(sorted(seen.copy()))
    if what == "address":
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect(("198.18.0.1", 53))
            return probe.getsockname()[0]
    if what == "send":
        host, port = given["to"].split(":")
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind((given["as"], 0))
            sender.sendto(ME.encode(), (host, int(port)))
    if what == "sh":
        return subprocess.getoutput(given["script"])
    if what == "exit":
        os._exit(1)
    return ME


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        body = attempt(url.path[1:], **dict(parse_qsl(url.query))).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if "FIRST_CALL" in os.environ:
    seen.add(attempt("call", to=os.environ["FIRST_CALL"]))
servers = []
for address in os.environ.get("LISTEN", f"0.0.0.0:{os.environ['PORT']}").split():
    host, port = address.split(":")
    servers.append(ThreadingHTTPServer((host, int(port)), Handler))
for server in servers:
    threading.Thread(target=server.serve_forever).start()
