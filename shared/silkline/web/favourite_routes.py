"""Favourites and their folders, as pages and in the JSON API."""

from dataclasses import dataclass, fields

from chalice.app import Response

from silkline.accounts import favourites
from silkline.accounts.favourites import Favourite, Folder
from silkline.corpus import formats
from silkline.web.call import Call, attachment, json_reply, reply, row_id
from silkline.web.routing import Done, Route


@dataclass(frozen=True)
class NewFavourite:
    url: str
    title: str = ""
    note: str = ""
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class FolderName:
    name: str


def _listed(call: Call) -> list[Favourite]:
    with call.installation.database.snapshot() as cursor:
        return favourites.listed(cursor, call.user.id, folder=call.text("folder"), url=call.text("url"))


def _folders(call: Call) -> list[Folder]:
    with call.installation.database.snapshot() as cursor:
        return favourites.folders(cursor, call.user.id)


def _save(call: Call, new: NewFavourite) -> Favourite:
    with call.installation.database.transaction() as cursor:
        return favourites.save(cursor, call.user.id, **vars(new))


def _rename(call: Call, folder_id: str, name: str) -> None:
    with call.installation.database.transaction() as cursor:
        favourites.rename_folder(cursor, call.user.id, row_id(folder_id), name)


def list_favourites(call: Call) -> Response:
    """The account's favourites, the newest first."""
    return json_reply(_listed(call))


def save_favourite(call: Call) -> Response:
    """Saves a URL. Saving it again replaces its title, note and folders, which is how to move it."""
    return json_reply(_save(call, NewFavourite(**call.body)))


def remove_favourite(call: Call, id: str) -> Response:
    """Takes it out of all its folders."""
    with call.installation.database.transaction() as cursor:
        favourites.remove(cursor, call.user.id, row_id(id))
    return json_reply(Done())


def list_folders(call: Call) -> Response:
    """The account's folders. One exists while it holds a favourite."""
    return json_reply(_folders(call))


def rename_folder(call: Call, id: str) -> Response:
    """Gives it another name."""
    _rename(call, id, call.body["name"])
    return json_reply(Done())


def remove_folder(call: Call, id: str) -> Response:
    """Removes it, with the favourites that are in no other."""
    with call.installation.database.transaction() as cursor:
        favourites.remove_folder(cursor, call.user.id, row_id(id))
    return json_reply(Done())


def favourites_page(call: Call) -> Response:
    def act() -> Response:
        if call.text("remove"):
            remove_favourite(call, call.text("remove"))
            return call.redirect("/favourites")
        _rename(call, call.text("rename"), call.text("name"))
        return call.redirect("/favourites", folder=call.text("name"))

    return call.form_page(
        act,
        lambda status, error: call.page(
            "favourites.html", status, error=error, favourites=_listed(call), folders=_folders(call)
        ),
    )


def favourite_form(call: Call) -> Response:
    folders = _folders(call)
    ticked = [folder.name for folder in folders if call.text(f"in-{folder.id}")]
    typed = NewFavourite(call.text("url"), call.text("title"), call.text("note"), (*ticked, call.text("new_folder")))

    def act() -> Response:
        _save(call, typed)
        return call.redirect("/favourites")

    def show(status: int, error: str | None) -> Response:
        saved = _listed(call) if typed.url and not error else []
        return call.page("favourite.html", status, error=error, folders=folders, own=next(iter(saved), typed))

    return call.form_page(act, show)


def export_favourites(call: Call) -> Response:
    rows = map(vars, _listed(call))
    if call.text("format") == "csv":
        chunks, kind = formats.excel_csv(rows, [field.name for field in fields(Favourite)]), "text/csv; charset=utf-8"
    else:
        chunks, kind = formats.json_array(rows), "application/json"
    name = "favourites.csv" if call.text("format") == "csv" else "favourites.json"
    return reply(b"".join(chunks).decode(), kind, Content_Disposition=attachment(name))


ROUTES = [
    Route("GET", "/api/favourites", list_favourites, "folder url", list[Favourite]),
    Route("POST", "/api/favourites", save_favourite, gives=Favourite, body=NewFavourite),
    Route("DELETE", "/api/favourites/{id}", remove_favourite, gives=Done),
    Route("GET", "/api/folders", list_folders, gives=list[Folder]),
    Route("PATCH", "/api/folders/{id}", rename_folder, gives=Done, body=FolderName),
    Route("DELETE", "/api/folders/{id}", remove_folder, gives=Done),
    Route("GET POST", "/favourites", favourites_page),
    Route("GET POST", "/favourites/save", favourite_form),
    Route("GET", "/favourites/export", export_favourites),
]
