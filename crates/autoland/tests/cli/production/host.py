"""Serves whatever release is live in the folder that it is given, as a platform would."""

import runpy
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

live = Path(sys.argv[1])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        database = sqlite3.connect(live / "shop.db")
        try:
            app = runpy.run_path(str(live / "release" / "app.py"))
            status, body = 200, app["answer"](self.path, database)
        except (KeyError, sqlite3.Error) as error:
            status, body = 500, repr(error)
        database.close()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(str(body).encode())


with sqlite3.connect(live / "shop.db") as shop:
    shop.executescript("create table orders (cents); insert into orders values (40), (2);")
server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
