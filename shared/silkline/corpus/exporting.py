"""What an export holds, by what was asked for."""

import gzip
from dataclasses import dataclass
from typing import Literal, Self

from silkline.corpus import formats, graphs
from silkline.corpus.formats import Chunks
from silkline.corpus.tables import COLUMNS, Corpus
from silkline.db import Cursor
from silkline.errors import UsageError
from silkline.model.options import DATA, FORMATS, Data, ExportFormat
from silkline.projects.store import Project

_CONTENTS: dict[str, tuple[Data, ...]] = {"warc": ("results",), "gexf": ("links", "domains")}
_TABLES: tuple[Data, ...] = ("results", "sources", "logs", "links")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """Which data an export holds, in which format and packing."""

    data: Data | None  # None for all that the format has
    format: ExportFormat
    packing: Literal["zip", "gz", ""]
    run: int | None = None
    html: bool = False
    all_versions: bool = False

    @classmethod
    def of(
        cls,
        file_name: str | None = None,
        data: Data | None = None,
        format: ExportFormat | None = None,
        run: int | None = None,
        html: bool = False,
        all_versions: bool = False,
    ) -> Self:
        """What is not said is taken from the file's name."""
        endings = (file_name or "").lower().split(".")[1:]
        format = format or next((known for known in FORMATS if known in endings[-2:]), "json")
        if format not in FORMATS or data not in (None, *DATA):
            raise UsageError(f"choose data from {', '.join(DATA)}, and a format from {', '.join(FORMATS)}")
        contents = _CONTENTS.get(format, _TABLES)
        if format == "gexf" and data == "results":
            data = "links"
        if data and data not in contents:
            raise UsageError(f"{format} cannot hold {data}: choose {' or '.join(contents)}, or another format")
        if format == "gexf" and all_versions:
            raise UsageError("a graph has one version of each page: choose a run instead of all versions")
        names_one_file = file_name is not None and format in endings[-2:]
        packing: Literal["zip", "gz", ""] = "gz" if format == "warc" and endings[-1:] != ["warc"] else ""
        if endings[-1:] == ["zip"] or not (data or names_one_file or format == "warc"):
            packing = "zip"
        elif endings[-1:] == ["gz"]:
            packing = "gz"
        if packing == "zip" and endings and endings[-1] != "zip":
            raise UsageError(f"several files go in a zip: end the name in .zip, or in .{format} for one file")
        data = data or (None if packing == "zip" else contents[0])
        return cls(data=data, format=format, packing=packing, run=run, html=html, all_versions=all_versions)

    def file_name(self, project: str) -> str:
        stem = "-".join(filter(None, (project.replace(" ", "-"), f"run{self.run}" if self.run else "", self.data)))
        if self.packing == "zip":  # one format's zip must not replace another's
            return f"{stem}.zip" if self.format == "json" else f"{stem}-{self.format}.zip"
        return ".".join(filter(None, (stem, self.format, self.packing)))


def export(cursor: Cursor, project: Project, options: ExportOptions) -> Chunks:
    """Raises at once, not when it is read, if there is no such run."""
    corpus = Corpus(cursor, project, options.run, all_versions=options.all_versions)
    contents = [options.data] if options.data else _CONTENTS.get(options.format, _TABLES)
    if options.packing == "zip":
        return formats.zipped((f"{data}.{options.format}", _file(corpus, data, options)) for data in contents)
    chunks = formats.gathered(_file(corpus, contents[0], options))
    # A WARC is compressed a record at a time. Other gzip files may be in members too.
    return map(gzip.compress, chunks) if options.packing and options.format != "warc" else chunks


def _file(corpus: Corpus, data: Data, options: ExportOptions) -> Chunks:
    if options.format == "warc":
        from silkline.corpus.warc import warc

        return warc(corpus, gzipped=options.packing == "gz")
    if options.format == "gexf":
        return graphs.page_graph(corpus) if data == "links" else graphs.domain_graph(corpus)
    rows = corpus.results(html=options.html) if data == "results" else getattr(corpus, data)()
    if options.format == "csv":
        return formats.excel_csv(rows, COLUMNS[data].split() + ["html"] * (options.html and data == "results"))
    return formats.json_array(rows) if options.format == "json" else formats.json_lines(rows)
