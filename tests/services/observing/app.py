"""An app that prints, works, grows and waits as it is told."""
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

burning, released, ballast = threading.Event(), threading.Event(), []


def burn():
    while burning.wait():
        sum(range(10000))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, verb, *words = self.path.split("?")[0].split("/")
        status = int(words[0]) if verb == "status" else 200
        if verb == "say":
            print("\n".join(f"{words[0]} {n}" for n in range(int(words[1]))), flush=True)
        elif verb == "burn":
            burning.set() if words[0] == "on" else burning.clear()
        elif verb == "grow":
            ballast[:] = [b"x" * (int(words[0]) << 20)]
        elif verb == "rest":
            status = 200 if burning.is_set() or ballast else 409
            burning.clear()
            ballast.clear()
        elif verb == "sleep":
            time.sleep(int(words[0]) / 1000)
        elif verb == "hold":
            released.wait()
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    do_POST = do_GET

    def log_message(self, *_):
        pass


threading.Thread(target=burn, daemon=True).start()
print("hello from", os.environ.get("WHO", "the app"), flush=True)
ThreadingHTTPServer(("", int(os.environ.get("PORT", "0"))), Handler).serve_forever()
