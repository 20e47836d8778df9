"""A small site whose pages are about different things, for tests of search by meaning."""

from tests.support.site import html

PAGES = {
    "/refunds": (
        "Refunds",
        "If a product disappoints you, send it to our warehouse within thirty days. We reimburse the full price.",
    ),
    "/password": (
        "Account recovery",
        "Forgot your password? Request a reset link by mail, and then choose new credentials to sign in.",
    ),
    "/shipping": (
        "Shipping",
        "Parcels leave our warehouse each weekday, and the courier delivers them to your door in three days.",
    ),
    "/pets": ("Animals", "Puppies and kittens are welcome in all of our shops, if they stay on a leash."),
    "/hours": ("Opening hours", "Our shops open at nine each morning and close at six in the evening."),
}


def routes():
    pages = {path: html(text, title=title) for path, (title, text) in PAGES.items()}
    return pages | {"/": html("Welcome", PAGES, "Acme")}
