"""Has the Silkline on PYTHONPATH write a backup that catches it at work: python make_backup.py FILE

It holds two runs of a project with history, imported pages, changes that wait for the indexer and an unfinished crawl.
The imports are those of release 0.1.0.
"""

import sys
import tempfile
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

from served_site import PAGES, URL, Server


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
