"""A WSGI app, served by its one pip dependency."""

import os
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress import serve


def greet(_request: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    start_response("200 OK", [("Content-Type", "text/plain; charset=utf-8")])
    return [b"Hello from Python\n"]


if __name__ == "__main__":
    host = os.environ.get("HOST", "127.0.0.1")
    serve(greet, host=host, port=int(os.environ.get("PORT", "3000")))
