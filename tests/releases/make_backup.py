"""Has the Silkline on PYTHONPATH write a backup that catches it at work: python make_backup.py FILE

It holds two runs of a project with history, imported pages, changes that wait for the indexer and an unfinished crawl.
"""

import socketserver
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from silkline import Engine
from silkline.config import load_settings
from silkline.crawl.preparing import prepare, replace_pages
from silkline.crawl.visit import Visitor
from silkline.engine import upkeep
from silkline.engine.installation import Installation
from silkline.extraction.model import Content
from silkline.frontier.leasing import lease
from silkline.pages.store import NOT_FETCHED
from silkline.projects import store as projects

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


def fill(installation, folder):
    engine = Engine(installation)
    engine.create_project("study", urls=URL, query="everywhere", delay=0)
    engine.start_project("study")
    PAGES["/1"] = "<p>second edition of chapter1</p>"
    engine.start_project("study")

    rows = "".join(f"note{n},Note {n},everywhere imported,2020-01-0{n},en\n" for n in range(1, 6))
    (file := folder / "notes.csv").write_text(f"id,title,text,date,lang\n{rows}")
    engine.import_file(file, project="notes")
    with installation.database.transaction() as cursor:
        content = Content("Queued", "everywhere waiting")
        new = [prepare(name, content, NOT_FETCHED, None, filetype="txt") for name in ("note1", "note6")]
        replace_pages(cursor, projects.ensure(cursor, "notes"), new, ["note2"])

    engine.crawl(URL, project="unfinished", delay=0, detach=True)
    batches = installation.database.retrying(lambda cursor: lease(cursor, 1))
    Visitor(installation.database, installation.settings).visit([batch.token for batch in batches])


if __name__ == "__main__":
    with Server(), tempfile.TemporaryDirectory() as folder, Path(sys.argv[1]).open("wb") as backup:
        installation = Installation(load_settings(environment={"SILKLINE_STORAGE_DATA_DIR": folder}))
        fill(installation, Path(folder))
        upkeep.back_up(installation, backup.write)
        installation.close()
