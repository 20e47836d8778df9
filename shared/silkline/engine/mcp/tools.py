"""The tools that an assistant may call. All only read, and see what their caller may search."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from silkline.accounts.users import User
from silkline.engine import rights
from silkline.engine.api import engine_for
from silkline.engine.installation import Installation
from silkline.errors import UsageError
from silkline.index import writing
from silkline.model.options import EVERY_PROJECT

Json = dict[str, Any]

_USUAL_RESULTS, _MOST_RESULTS = 8, 50
_PART_CHARACTERS = 20_000
_OUTLINE_HEADINGS = 80
_TYPES = {"string": str, "integer": int}
_PROJECT = {"type": "string", "description": "A name from list_projects, several with commas between, or * for all"}


@dataclass(frozen=True)
class Caller:
    installation: Installation
    user: User | None
    project: str = EVERY_PROJECT  # for a call that names none


@dataclass(frozen=True)
class Tool:
    title: str
    description: str
    properties: dict[str, Json]  # the first, if there is one, is required
    run: Callable[..., Json | str]

    def described(self, name: str) -> Json:
        schema = {"type": "object", "properties": self.properties, "required": list(self.properties)[:1]}
        return {
            "name": name,
            "title": self.title,
            "description": self.description,
            "inputSchema": schema | {"additionalProperties": False},
            "annotations": {"readOnlyHint": True, "idempotentHint": True, "openWorldHint": False},
        }

    def call(self, caller: Caller, arguments: Json) -> Json:
        found = self.run(caller, **self._checked(arguments))
        if isinstance(found, str):
            return {"content": [{"type": "text", "text": found}], "isError": False}
        text = json.dumps(found, ensure_ascii=False)
        return {"content": [{"type": "text", "text": text}], "structuredContent": found, "isError": False}

    def _checked(self, arguments: Json) -> Json:
        """Models often send null or an empty text for what they mean to leave out."""
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        for name, value in given.items():
            if name not in self.properties:
                raise UsageError(f"there is no argument {name[:40]!r}: give {', '.join(self.properties) or 'none'}")
            schema = self.properties[name]
            given[name] = value = int(value) if isinstance(value, float) and value.is_integer() else value
            if type(value) is not _TYPES[schema["type"]]:
                raise UsageError(f"{name} must be of the type {schema['type']}")
            if type(value) is int and not schema["minimum"] <= value <= schema["maximum"]:
                raise UsageError(f"{name} must be from {schema['minimum']} to {schema['maximum']}")
        for name in self.described("")["inputSchema"]["required"] - given.keys():
            raise UsageError(f"{name} is missing")
        return given


def _search(caller: Caller, query: str, project: str = "", limit: int = _USUAL_RESULTS) -> Json:
    engine = engine_for(caller.installation, caller.user)
    found = engine.search(query, project=project or caller.project, limit=limit, correct=True)
    notes = [f"These are the results for {found.suggestion!r}."] if found.corrected else []
    notes += ["No page has all the words."] if found.relaxed else []
    results = [
        {"title": hit.title, "url": hit.url, "snippet": hit.snippet, "project": hit.project, "date": hit.date}
        | ({"section": hit.section_url.removeprefix(f"{hit.url}#")} if hit.section_url else {})
        for hit in found.results
    ]
    return {"total": found.total, "notes": notes + found.notices, "results": results}


def _read_page(caller: Caller, url: str, project: str = "", section: str = "", offset: int = 0) -> str:
    from silkline.engine import reading

    where = project or caller.project
    page = reading.page(caller.installation, caller.user, url, where, section, offset, _PART_CHARACTERS)
    if offset >= max(page.length, 1):
        raise UsageError(f"offset is past the end: the text has {page.length} characters")
    parts = [f"Title: {page.title}\nURL: {page.url}\nDate: {page.date}", page.markdown]
    if page.next_offset is not None:
        parts.append(f"[Cut at {page.next_offset} of {page.length}. For more, call with offset={page.next_offset}.]")
        if not offset and page.headings:
            parts.append(f"[Or name a section: {'; '.join(own.text for own in page.headings[:_OUTLINE_HEADINGS])}]")
    return "\n\n".join(parts)


def _list_projects(caller: Caller) -> Json:
    with caller.installation.database.snapshot() as cursor:
        return {
            "projects": [
                {"name": own.name, "pages": writing.documents(cursor, own.id)}
                for own in rights.visible(cursor, caller.user)
            ]
        }


TOOLS = {
    "search": Tool(
        "Search pages",
        "Searches the crawled pages and documents by words and by meaning, and gives the best with a snippet each. "
        "Pass a result's url to read_page, with its section for just that part.",
        {
            "query": {
                "type": "string",
                "description": 'A question or words. Also "a phrase", -word, OR, site:, lang:, filetype: and after:',
            },
            "project": _PROJECT,
            "limit": {"type": "integer", "minimum": 1, "maximum": _MOST_RESULTS, "default": _USUAL_RESULTS},
        },
        _search,
    ),
    "read_page": Tool(
        "Read a page",
        "Gives an indexed page or document as Markdown, a part at a time. It fetches nothing from the web.",
        {
            "url": {"type": "string", "description": "From search, or from a link in another page"},
            "project": _PROJECT,
            "section": {"type": "string", "description": "An anchor or a heading, for only that section"},
            "offset": {
                "type": "integer",
                "minimum": 0,
                "maximum": 2**31 - 1,
                "description": "Where the last part ended",
            },
        },
        _read_page,
    ),
    "list_projects": Tool(
        "List projects", "Lists the collections that can be searched, and how many pages each has.", {}, _list_projects
    ),
}
