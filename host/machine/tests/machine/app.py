"""Answers with its name, on loopback only. `/slow` is answered after a SIGUSR1."""
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/slow":
            print("slow request", flush=True)
            signal_file = os.environ["TMPDIR"] + "/go"
            while not os.path.exists(signal_file):
                time.sleep(0.01)
        self.send_response(500 if self.path == "/broken" else 200)
        self.end_headers()
        self.wfile.write(os.environ.get("NAME", "app").encode())

    def log_message(self, *_):
        pass


def terminate(*_):
    time.sleep(0.1)
    print("goodbye", flush=True)
    sys.exit(0)


signal.signal(signal.SIGTERM, terminate)
signal.signal(signal.SIGUSR1, lambda *_: Path(os.environ["TMPDIR"], "go").touch())
port = int(os.environ.get("WRONG_PORT", os.environ["PORT"]))
ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
