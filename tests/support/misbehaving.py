"""A site that changes between crawls, and can go wrong in the ways that real ones do."""

import time
from collections import Counter

from tests.support.site import Site, essay, html, random_graph, redirect, reply, with_etag

COOKIE = "session=member"
MISBEHAVIOURS = ("login redirect", "login form", "maintenance", "maintenance home", "sitemap", "half-deployed")
_LOGIN = html("Please sign in <input type=password>", title="Sign in")


class ChangingSite(Site):
    """Every page holds the word `everywhere`. A tenth of them are found through the sitemap alone."""

    def __init__(self, rng, size, *, members_only=False):
        super().__init__(fallback=lambda path: self._answer)
        self.rng, self.members_only = rng, members_only
        linked = size - size // 10
        self.graph = random_graph(rng, linked)
        for number in range(1, linked):  # so that every page can be reached
            self.graph[f"/p{number // 4}" if number > 3 else "/"].append(f"/p{number}")
        # Were the others listed too, a home page without links would cut nothing off.
        self._listed = [f"/p{number}" for number in range(linked, size)]
        self.graph |= {path: ["/"] for path in self._listed}
        self.versions = Counter()
        self.pause = 0
        self.behave()

    def text(self, path):
        return f"everywhere {essay(f'{path} {self.versions[path]}')}"

    def change(self):
        for path in self.rng.sample(sorted(self.graph), len(self.graph) // 2):
            self.versions[path] += 1

    def behave(self):
        self._wrong = {"/robots.txt": reply("", 404), "/login": _LOGIN}

    def misbehave(self, how):
        rng, paths, sitemap = self.rng, sorted(self.graph), self._sitemap()
        notice = html("Back soon", rng.sample(paths, rng.choice([0, 0, 8])), "Maintenance")
        if how == "login redirect":
            wrong = {path: redirect(f"/login?next={path}", 302) for path in paths}
            wrong |= {f"/login?next={path}": _LOGIN for path in paths}
        elif how == "login form":
            wrong = dict.fromkeys([*paths, "/sitemap.xml"], _LOGIN)
        elif how == "maintenance":
            wrong = dict.fromkeys([*paths, "/sitemap.xml"], rng.choice([notice, redirect("/sorry", 302)]))
            wrong["/sorry"] = notice
        elif how == "maintenance home":
            wrong = {"/": html("Back soon")}
        elif how == "sitemap":
            cut = sitemap[: rng.randrange(len(sitemap) - len("</urlset>"))]
            wrong = {"/sitemap.xml": reply(rng.choice([cut, cut, "", "<urlset></urlset>", html("Internal error")]))}
        else:
            missing = rng.sample(paths, int(len(paths) * rng.uniform(0.5, 0.9)))
            shells = [reply("", 404), reply(""), "<div id=app></div>"]
            wrong = {path: rng.choice([*shells, html(f"Loading {path}", self.graph[path])]) for path in missing}
        self._wrong |= wrong

    def _sitemap(self):
        return f"<urlset>{''.join(f'<url><loc>{self.url(path)}</loc></url>' for path in self._listed)}</urlset>"

    def _answer(self, handler):
        path = handler.path
        if path in self.graph:
            time.sleep(self.pause)
        if path in self._wrong:
            route = self._wrong[path]
        elif self.members_only and handler.headers.get("Cookie") != COOKIE:
            route = reply("", 403)
        elif path in self.graph:
            route = with_etag(html(self.text(path), self.graph[path], path), f'"{path} {self.versions[path]}"')
        else:
            route = self._sitemap() if path == "/sitemap.xml" else reply("", 404)
        (route if callable(route) else reply(route))(handler)
