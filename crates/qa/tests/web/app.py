"""Serves the current folder, and a few paths that keep state or misbehave."""

import os
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/die":
            os._exit(3)
        elif self.path == "/drop":
            self.close_connection = True
        elif self.path.startswith("/broken"):
            self.send_error(500)
        elif self.path == "/slow":
            time.sleep(0.3)
            self.answer("late answer")
        elif self.path == "/events":
            self.answer("data: hello\n\n", "text/event-stream")
            time.sleep(60)
        elif self.path == "/endless":
            self.answer("first row\n", "application/octet-stream")
            while True:
                self.wfile.write(b"another row\n" * 10_000)
                time.sleep(0.005)
        elif self.path == "/count":
            files = [Path(os.environ["APP_DATA"], "n"), Path("made"), Path("tracked")]
            for file in files:
                with file.open("a") as stream:
                    stream.write("x")
            self.answer(" ".join(f"{file.name}={file.stat().st_size}" for file in files))
        else:
            super().do_GET()

    def answer(self, text: str, kind: str = "text/plain") -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
