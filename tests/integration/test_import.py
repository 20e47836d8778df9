import gzip
import json

import pytest

from silkline import UsageError

CSV = 'url,title,text\nhttp://a.test/1,Café,"one, ""two""\nthree"\nhttp://a.test/2,Thé,four\n'
ROWS = [
    {"url": "http://a.test/1", "title": "Café", "text": 'one, "two"\nthree'},
    {"url": "http://a.test/2", "title": "Thé", "body": "four"},
]
SAVED = {
    "plain.csv": CSV.encode(),
    "excel.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": CSV.replace(",", "\t").replace("one\t", "one,").encode("utf-16"),
    "french.csv": (
        "Mes pages\n\n" + CSV.replace(",", ";").replace("one;", "one,").replace("url", " URL") + ";;\n"
    ).encode(),
    "lines.jsonl.gz": gzip.compress("\r\n\r\n".join(map(json.dumps, ROWS)).encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_same_pages(silk, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    report = silk.engine.import_file(tmp_path / name)
    hits = silk.engine.search("site:a.test").results
    assert (report.imported, report.failed) == (2, 0)
    assert [(hit.title, hit.snippet) for hit in hits] == [("Café", 'one, "two" three'), ("Thé", "four")]


def test_a_bad_row_is_named_and_importing_again_updates(cli, silk):
    (cli.folder / "a.csv").write_text('id,text\n1,old\n,nameless\n2,"open\n3,kept\n4,too,many\n')
    done = cli("import", "a.csv", "--json")
    assert [problem["row"] for problem in json.loads(done.stdout)["problems"]] == [3, 4, 6]
    (cli.folder / "a.csv").write_text("id,text\n1,new\n")
    assert silk.engine.import_file(cli.folder / "a.csv").updated == 1
    assert [silk.urls(word) for word in ("old", "new", "kept")] == [[], ["1"], ["3"]]


@pytest.mark.parametrize(
    ("text", "cause"), [("a,b\n1,2", "no header"), ("[{}]", "JSON array"), ("id,id,text", "twice")]
)
def test_a_file_that_cannot_be_read_names_the_cause(silk, tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(UsageError, match=cause):
        silk.engine.import_file(tmp_path / "a")


def test_dates_are_read_in_any_spelling_that_means_one_day(silk, tmp_path):
    spellings = ["2024-03-14", "14/03/2024", "3/14/2024", "14.03.2024", "March 14, 2024", "01/02/2024"]
    (tmp_path / "a.csv").write_text("id;text;date\n" + "\n".join(f"{text};x;{text}" for text in spellings))
    report = silk.engine.import_file(tmp_path / "a.csv")
    assert (report.imported, [problem["row"] for problem in report.problems]) == (6, [7])
    assert silk.urls("after:2024-03-14 before:2024-03-15") == spellings[:5]
