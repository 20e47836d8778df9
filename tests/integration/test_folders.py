import json
import os
import random
import shutil
from dataclasses import asdict

import pytest
from click.testing import CliRunner

from silkline import SilklineError, UsageError
from silkline.cli import common
from silkline.cli.main import silkline
from silkline.corpus import walking
from silkline.engine import importing, pages
from silkline.engine.import_paths import import_path
from tests.support import documents
from tests.support.site import html, reply

BASE = "https://a.test/docs/"
PDF = documents.typeset(["Cover"], ["Further words " * 3] * 9 + [documents.SAYING])


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def notes(count, prefix=""):
    return {f"{prefix}{number}.txt": f"Note {prefix}{number}" for number in range(count)}


def counts(report):
    names = ("added", "changed", "unchanged", "removed", "failed", "skipped", "held")
    return {name: count for name in names if (count := getattr(report, name))}


def names(silk):
    return sorted(row["url"] for row in silk.rows("default"))


def test_an_office_folder_gives_its_documents_and_accounts_for_the_rest(silk, web, tmp_path):
    outside = fill(tmp_path / "outside", {"secret.txt": "everywhere"})
    files = {
        "Travel/Day rates.DOCX": documents.docx(documents.paragraph("Hotels everywhere")),
        "Minutes 3.4.2021": PDF,
        "notes.md": "# Notes\n\n| id | title |\n|--|--|\n| 1 | *everywhere* |\n",
        "rows.csv": "id,text\n1,tables everywhere\n",
        os.fsdecode(b"caf\xe9\n.txt"): "Coffee everywhere",
        "locked.xlsx": documents.stored("protected.xlsx"),
        "huge.txt": "x" * 100_001,
        "empty.txt": "",
        **dict.fromkeys([".git/a.txt", "~$plan.docx", "a.jpg", "b.jpg"], "everywhere"),
    }
    root = fill(tmp_path / "Handbook", files)
    (root / "file.txt").symlink_to(outside / "secret.txt")
    (root / "folder").symlink_to(outside)
    os.mkfifo(root / "pipe.txt")
    silk.set("limits", page_bytes=100_000)
    report = silk.engine.import_file(root)
    assert counts(report) == {"added": 5, "failed": 2, "skipped": 8}
    assert {problem["path"]: problem["reason"] for problem in report.problems} == {
        "huge.txt": "it is larger than 100,000 bytes ([limits] page_bytes)",
        "locked.xlsx": "it is protected by a password",
    }
    assert {own.reason: own.count for own in report.reasons if own.count > 1} == {
        "it is a symbolic link": 2,
        "Silkline does not read .jpg files": 2,
    }
    pages.reindex(silk.installation, "default")
    silk.catch_up()
    found = ["Travel/Day rates.DOCX", "caf%E9%0A.txt", "notes.md", "rows.csv"]
    assert sorted(silk.urls("everywhere")) == [f"Handbook/{name}" for name in found]
    assert silk.urls("travel rates filetype:docx") == ["Handbook/Travel/Day rates.DOCX"]
    markdown = {row["url"]: row["markdown"] for row in silk.rows("default", markdown=True)}
    assert files["notes.md"].strip() in markdown["Handbook/notes.md"]
    shown = web.get("?q=moths").text
    assert 'href="Handbook' not in shown
    assert str(tmp_path) not in shown
    assert documents.SAYING in web.get("cached", params={"url": "Handbook/Minutes 3.4.2021"}).text


@pytest.mark.both_backends
def test_importing_again_opens_only_what_changed_and_leaves_others_pages_alone(silk, tmp_path, monkeypatch):
    monkeypatch.setattr(walking, "_SETTLING_SECONDS", -60)
    root, twin = fill(tmp_path / "a/docs", notes(5)), fill(tmp_path / "b/docs", {"0.txt": "twin"})
    fill(tmp_path, {"rows.csv": "id,text\ndocs/row.txt,row\n"})
    for path in (root, twin, tmp_path / "rows.csv"):
        silk.engine.import_file(path)
    (root / "0.txt").unlink()
    fill(root, {"1.txt": "Edited since", "new.txt": "Fresh", "row.txt": "usurper"})
    os.utime(root / "2.txt", (0, 0))
    silk.engine.remove("docs/3.txt")
    opened, read = [], walking.Found.read
    monkeypatch.setattr(walking.Found, "read", lambda file, most: opened.append(file.path) or read(file, most))
    (tmp_path / "current").symlink_to(root)
    report = silk.engine.import_file(tmp_path / "current")
    assert counts(report) == {"added": 1, "changed": 1, "unchanged": 2, "removed": 1, "skipped": 2}
    assert "4.txt" not in opened
    assert [silk.urls(word) for word in ("edited", "twin", "usurper")] == [["docs/1.txt"], ["docs (2)/0.txt"], []]
    opened.clear()
    silk.engine.remove("docs/3.txt", undo=True)
    assert counts(silk.engine.import_file(root)) == {"added": 1, "unchanged": 4, "skipped": 1}
    assert opened == ["3.txt", "row.txt"]
    assert silk.engine.import_file(root, undo=True).removed == 5
    assert names(silk) == ["docs (2)/0.txt", "docs/row.txt"]
    silk.engine.delete_project("default")
    assert silk.sql("SELECT 1 FROM imported_files UNION ALL SELECT 1 FROM bodies") == []


def test_a_folder_that_vanishes_or_empties_takes_nothing_with_it(silk, tmp_path, monkeypatch):
    files = notes(30, "own/") | notes(11, "mounted/")
    root = fill(tmp_path / "share", files)
    silk.engine.import_file(root)

    def held(cause):
        with pytest.raises(SilklineError, match=cause) as raised:
            silk.engine.import_file(root)
        assert silk.engine.status().documents == 41
        return raised.value

    shutil.rmtree(root)
    held("its pages stay")
    root.mkdir()
    assert held("holds no document.*--allow-removals").report.held == 41
    fill(root, notes(5, "own/"))
    held("over 30%")
    fill(root, notes(30, "own/")).joinpath("mounted").mkdir()
    held("mounted is empty")

    def refusing(name, *arguments, real=os.open, **options):
        if name == b"own":
            raise PermissionError(13, "Permission denied")
        return real(name, *arguments, **options)

    fill(root, files)
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refusing)
        assert counts(silk.engine.import_file(root, allow_removals=True)) == {"unchanged": 11, "failed": 1}
    (root / "own").rename(root / "moved")
    assert counts(silk.engine.import_file(root)) == {"added": 30, "unchanged": 11, "removed": 30}
    shutil.rmtree(root / "moved")
    assert silk.engine.import_file(root, allow_removals=True).removed == 30


@pytest.mark.both_backends
def test_a_built_site_is_indexed_as_it_is_served(silk, tmp_path):
    links = {"guide": "quokka", "/docs/a%2cb%20%C3%A9%231.html?x=1": "wombat", "guide/index.html": "numbat"}
    files = {
        "index.html": html("Home " + "".join(f'<a href="{to}">{text}</a> ' for to, text in links.items())),
        "guide/index.html": html("Guide", head='<meta name="team" content="Sales">'),
        "a,b é#1.html": html("Odd"),
        "draft.html": html("Draft", head='<meta name="robots" content="noindex">'),
        "old.html": html(head='<meta http-equiv="refresh" content="0; url=guide/">'),
    }
    root, odd = fill(tmp_path / "build1", files), BASE + "a,b%20%C3%A9%231.html"
    silk.engine.create_project("default", facets=["team=meta:team"])
    assert counts(silk.engine.import_file(root, base_url="a.test/docs")) == {"added": 3, "skipped": 2}
    assert names(silk) == [BASE, odd, BASE + "guide/"]
    assert [set(silk.urls(word)) - {BASE} for word in links.values()] == [{BASE + "guide/"}, {odd}, {BASE + "guide/"}]
    assert silk.urls("team:sales") == [BASE + "guide/"]
    assert "noindex" in silk.engine.why(BASE + "draft.html").reason
    root = root.rename(tmp_path / "build2")
    fill(root, {"a,b é#1.html": files["draft.html"]})
    assert counts(silk.engine.import_file(root, base_url=BASE)) == {"unchanged": 2, "removed": 1, "skipped": 3}
    assert counts(silk.engine.import_file(root)) == {"unchanged": 2, "skipped": 3}
    assert silk.engine.import_file(root, base_url="").changed == 2
    assert names(silk) == ["build1/guide/index.html", "build1/index.html"]
    assert "build1/guide/index.html" in silk.urls("quokka")


def test_a_crawl_and_a_folder_of_one_site_keep_each_others_pages(silk, serve, tmp_path):
    site = serve({"/": html("Served", ["new.html"]), "/new.html": reply("", 404)})
    silk.crawl(site.url())
    root = fill(tmp_path / "site", {"index.html": html("Built"), "new.html": html("Early"), "far.html": html("Far")})
    assert counts(silk.engine.import_file(root, base_url=site.url())) == {"added": 2, "skipped": 1}
    assert silk.crawl(site.url(), allow_removals=True).removed == 0
    assert [silk.paths(word) for word in ("served", "early", "far")] == [["/"], ["/new.html"], ["/far.html"]]
    silk.engine.import_file(root, undo=True)
    assert names(silk) == [site.url()]


def test_a_lone_file_is_a_document_unless_it_holds_rows(silk, tmp_path):
    files = {"a.pdf": PDF, "b/a.pdf": PDF, "staff.csv": "id,name\n1,Ann"}
    fill(tmp_path, files | {"a.md": "id | title\n--|--\n1 | x", "a.txt": "[1] A note", "a.zip": b"PK\3\4\0\0"})
    reports = [silk.engine.import_file(tmp_path / name) for name in (*files, "a.md", "a.txt", "a.pdf")]
    assert names(silk) == ["a.md", "a.pdf", "a.pdf (2)", "a.txt", "staff.csv"]
    assert "went in as one document" in reports[2].warnings[0]
    assert counts(reports[-1]) == {"unchanged": 1}
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("a.zip", "no kind of file"), ("pipe", "a pipe")):
        with pytest.raises(UsageError, match=cause):
            silk.engine.import_file(tmp_path / name)


def test_a_large_file_reaches_a_stack_in_calls_that_fit(silk, tmp_path):
    padding = random.Random(0).randbytes(4_000_000).hex()
    root = fill(tmp_path / "big", {"a.html": html("Start") + f"<!--{padding}--><p>Finish</p>", **notes(2)})

    def send(**arguments):
        payload = json.dumps(arguments)
        assert len(payload) < 6_000_000
        return json.loads(json.dumps(importing.store(silk.installation, **json.loads(payload)), default=asdict))

    assert import_path(root, send, "default", remote=True).added == 3
    assert silk.urls("start finish") == ["big/a.html"]
    assert silk.sql("SELECT 1 FROM imported_pieces") == []


def test_the_command_reports_and_fails_on_a_hold(silk, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "load_settings", lambda _: silk.installation.settings)

    def run(*arguments):
        return CliRunner().invoke(silkline, ["import", *map(str, arguments)], catch_exceptions=False)

    root = fill(tmp_path / "docs", {"a.txt": "A note", "b.png": "x"})
    assert run(root).stdout.splitlines() == [
        "Imported 1 document, 0 of them updates. 1 skipped.",
        "  1 skipped: Silkline does not read .png files, such as b.png",
    ]
    (root / "a.txt").unlink()
    done = run(root, "--json")
    assert (done.exit_code, json.loads(done.stdout)["held"]) == (1, 1)
    assert "--allow-removals" in done.stderr
    fill(tmp_path, {"rows.csv": "id,text,team\n" + "".join(f"{n},x,{'AB'[n % 2]}\n" for n in range(20))})
    assert run(tmp_path / "rows.csv").stdout == "Imported 20 documents, 0 of them updates.\nFacets: team.\n"
