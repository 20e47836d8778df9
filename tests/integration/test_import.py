import csv
import gzip
import json
import random

import pytest

from silkline import UsageError
from silkline.corpus import records
from silkline.engine import pages
from silkline.engine.importing import import_rows

pytestmark = pytest.mark.both_backends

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


@pytest.mark.parametrize(
    ("name", "before", "piece", "after"),
    [
        ("lines.csv", 'id,text\n1,silk\n2,"', "word, " * 140 + "\n", '"\n3,silk\n'),
        ("line.csv", "id,text\n1,silk\n2,", "word " * 170, "\n3,silk\n"),
        ("line.jsonl", '\n{"id":1,"text":"silk"}\n{"id":2,"text":"', "word " * 170, '"}\n{"id":3,"text":"silk"}'),
    ],
    ids=["many lines", "one line", "json"],
)
def test_a_row_that_is_too_long_is_left_out_alone(silk, tmp_path, name, before, piece, after):
    (tmp_path / name).write_text(before + piece * 21_000 + after)
    report = silk.engine.import_file(tmp_path / name)
    reason = "it is longer than 16,777,216 characters: split or shorten it"
    assert (report.imported, report.problems) == (2, [{"row": 3, "reason": reason}])
    assert sorted(silk.urls("silk")) == ["1", "3"]


def test_rows_are_what_a_csv_writer_wrote_but_for_the_long_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_ROW_LENGTH", 60)
    monkeypatch.setattr(csv, "field_size_limit", lambda limit: None)  # it is the whole process's
    rng = random.Random(0)
    for _ in range(200):
        texts = ["".join(rng.choices(['"', ",", "\n", "a", "b" * 30], k=rng.randrange(12))) for _ in range(8)]
        expected, line = [], 2
        with (tmp_path / "a.csv").open("w") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["id", "text"])
            for text in texts:
                expected.append((line, text if writer.writerow(["x", text]) < 60 else None))
                line += text.count("\n") + 1
        assert [(row.line, row.values.get("text")) for row in records.read_rows(tmp_path / "a.csv")] == expected


@pytest.mark.parametrize("ending", ["", '9,"quoted"\n'])
def test_a_stray_quote_far_from_the_next_is_not_taken_for_a_long_row(tmp_path, ending):
    (tmp_path / "a.csv").write_text('id,text\n1,"open\n' + f"2,{'x' * 9000}\n" * 2000 + ending)
    first, *others = records.read_rows(tmp_path / "a.csv")
    assert "quotation marks" in first.problem
    assert [row.problem for row in others] == [None] * (2000 + bool(ending))


def test_every_remote_batch_fits_in_a_lambdas_request():
    sizes = [800_000, 900_000, 1_100_000, 5]
    rows = [records.Row(line, {"id": line, "text": "文" * size}) for line, size in enumerate(sizes, 1)]
    rows += [records.Row(line, {"id": line, "text": "🐺" * 100_000}) for line in range(5, 13)]

    def send(batch):
        assert len(json.dumps(batch)) < 6 << 20
        return {"imported": len(batch), "updated": 0}

    report = import_rows(rows, send, remote=True)
    assert (report.imported, [problem["row"] for problem in report.problems]) == (11, [3])


def test_a_row_keeps_its_lines_where_people_read_it(silk, web, tmp_path):
    text = "Dear Ann,\r\nthe moths hatched.\n\nYours,\nBob"
    rows = [{"id": name, "title": "Letter", "text": text} for name in ("1", "2")]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    silk.engine.import_file(tmp_path / "a.jsonl")
    pages.reindex(silk.installation, "default")
    silk.catch_up()
    assert text.replace("\r", "") in web.get("cached?url=1").text
    row = silk.rows("default", markdown=True)[0]
    assert (row["title"], row["text"]) == ("Letter", "Dear Ann, the moths hatched. Yours, Bob")
    assert "Dear Ann,\nthe moths hatched.\n\nYours,\nBob" in row["markdown"]
    assert sorted(silk.urls("moths")) == ["1", "2"]


@pytest.mark.parametrize("header", ["url,content", "link;text", "Title,Body"])
def test_a_misnamed_header_is_not_taken_for_a_table(silk, tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n")
    with pytest.raises(UsageError, match="no header that names a `url` or `id`"):
        silk.engine.import_file(tmp_path / "a.csv")
