"""The site that the saved backups were crawled from."""

import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADDRESS = ("127.0.77.1", 8771)
URL = "http://{}:{}/".format(*ADDRESS)
MENU = "".join(f'<a href="/{n}">{"quokka" if n == 3 else "next"}</a> ' for n in range(8))
LONG = f'<p>{"filler " * 2500}</p><h2 id="end">Finale</h2><p>the last walrus sleeps</p>'
PAGES = {"/": MENU, "/0": LONG} | {f"/{n}": f"<p>first edition of chapter{n}</p>" for n in range(1, 8)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in PAGES else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Last-Modified", "Tue, 14 Mar 2023 12:00:00 GMT")
        self.end_headers()
        self.wfile.write(f"<title>Page {self.path}</title><p>everywhere</p>{PAGES.get(self.path, '')}".encode())


class Server(ThreadingHTTPServer):
    """Always at one address, so that a test can take the unfinished crawl up again."""

    allow_reuse_port = True

    def __init__(self):
        super().__init__(ADDRESS, Handler)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    server_bind = socketserver.TCPServer.server_bind  # HTTPServer's own asks DNS

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
