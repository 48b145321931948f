"""Serves the repositories in a folder over HTTP to whoever has the password: git_server.py FOLDER PORT PASSWORD."""

import base64
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FOLDER, PORT, PASSWORD = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        given = self.headers.get("Authorization", "").removeprefix("Basic ")
        login = base64.b64decode(given).decode()
        if self.path.startswith("/tactless"):
            # A server that repeats what it was sent, in an error that git shows.
            lines = ["# service=git-upload-pack\n", "", f"ERR who is {login} or {given}"]
            body = "".join(f"{len(line) + 4 if line else 0:04x}{line}" for line in lines)
            self.answer(200, f"Content-Type: application/x-git-upload-pack-advertisement\r\n\r\n{body}".encode())
        elif login.partition(":")[2] != PASSWORD:
            self.answer(401, b'WWW-Authenticate: Basic realm="git"\r\n\r\n')
        else:
            path, _, query = self.path.partition("?")
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": FOLDER,
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            }
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            backend = subprocess.run(["git", "http-backend"], input=request, env=env, capture_output=True, check=False)
            self.answer(200, backend.stdout)

    do_POST = do_GET

    def answer(self, status: int, rest: bytes) -> None:
        self.wfile.write(f"HTTP/1.0 {status} -\r\n".encode() + rest)


ThreadingHTTPServer(("127.0.0.1", int(PORT)), Handler).serve_forever()
