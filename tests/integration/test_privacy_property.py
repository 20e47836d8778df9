"""Whatever several accounts do, text that needed credentials reaches a stranger only if someone published it."""

import base64
import io
import random
import re
import zipfile
from collections import defaultdict

import pytest

from silkline.errors import ForbiddenError
from silkline.fetching import guard
from tests.support.logins import download
from tests.support.site import html, redirect, reply

SEEDS, STEPS = range(3), 50
PROJECTS = ("default", "other", "anns")


def protected(name, anonymous_status):
    """Each login sees a word of its own. All get one ETag, as from a careless server."""

    def route(handler):
        login = base64.b64decode(handler.headers.get("Authorization", "Basic ")[6:]).decode().partition(":")[0]
        if handler.headers.get("If-None-Match") == '"1"':
            reply("", 304, ETag='"1"')(handler)
        elif login:
            reply(html(f"everywhere secret{name}{login}"), ETag='"1"')(handler)
        else:
            reply(html("everywhere teaser"), anonymous_status(), ETag='"1"')(handler)

    return {"/": route}


def secrets_in(text):
    return set(re.findall(r"secret[a-z]+", text))


class World:
    """The installation, beside a plain model of who has been allowed which words."""

    def __init__(self, silk, serve, web, client_of, rng):
        self.silk, self.rng = silk, rng
        self.sites = {name: serve(protected(name, lambda: rng.choice((200, 200, 401)))) for name in "bc"}
        self.front = serve({f"/{name}": redirect(site.url()) for name, site in self.sites.items()})
        self.clients = {name: client_of(name) for name in ("boss", "ann", "eve")} | {"stranger": web}
        silk.engine.create_project("anns", owner="ann")
        self.given = defaultdict(set)  # by project, the words that its crawls were given the logins for
        self.disclosed = defaultdict(set)  # those of them that it had when it was published
        self.done = []

    def step(self):
        action = self.rng.choice([self.crawl] * 4 + [self.download] * 3 + [self.publish] * 2 + [self.delete])
        project = self.rng.choice(PROJECTS)
        action(project, self.rng.choice("bbc"))
        for reader in ("stranger", "eve", "ann"):
            allowed = self.given if (reader, project) == ("ann", "anns") else self.disclosed
            assert self.read(reader, project) <= allowed[project], (reader, self.done)

    def wishes(self, name):
        direct, login = self.sites[name].url(), f"{self.rng.choice(['jo', 'al'])}:pw"
        choices = [(direct, {"auth": login})] * 2 + [(direct, {"anonymous": True}), (direct, {})]
        return self.rng.choice([*choices, (self.front.url(f"/{name}"), {})])

    def crawl(self, project, name):
        url, options = self.wishes(name)
        options |= {"share_with_owner": self.rng.random() < 0.5}
        self.done.append(("crawl", project, url, options))
        word = f"secret{name}{options['auth'][:2]}" if "auth" in options else None
        try:
            self.silk.crawl(url, project=project, depth=1, **options)
        except ForbiddenError:
            assert (project, bool(word), options["share_with_owner"]) == ("anns", True, False)
            return
        if word and (project != "anns" or options["share_with_owner"]):
            self.given[project].add(word)
        assert self.read("boss", project) <= self.given[project], self.done

    def download(self, project, name):
        who, (url, options) = self.rng.choice(["operator", "boss", "eve"]), self.wishes(name)
        self.done.append(("download", who, project, url, options))
        if who == "operator":
            download(self.silk, url, project=project, **options)
            return
        client = self.clients[who]
        begun = client.post("api/downloads", json={"url": url, **(options if who == "boss" else {})}).json()
        self.silk.finish(begun["id"])
        assert self.clients["ann"].get(f"api/downloads/{begun['id']}").status_code == 404
        if who == "eve" and (link := client.get(f"api/downloads/{begun['id']}").json()["url"]):
            with zipfile.ZipFile(io.BytesIO(client.get(link).content)) as archive:
                assert not secrets_in(str([archive.read(file) for file in archive.namelist()])), self.done

    def publish(self, project, _name):
        published = self.rng.random() < 0.75
        self.done.append(("publish", project, published))
        client = self.clients["ann" if project == "anns" else "boss"]
        client.patch(f"api/projects/{project}", json={"published": published})
        self.disclosed[project] = set(self.given[project]) if published else set()

    def delete(self, project, _name):
        """Only a project's first crawl uses the cache, so projects must be born again."""
        self.done.append(("delete", project))
        self.clients["boss"].delete(f"api/projects/{project}")
        if project == "anns":
            self.silk.engine.create_project("anns", owner="ann")
        self.given[project], self.disclosed[project] = set(), set()

    def read(self, reader, project):
        client = self.clients[reader]
        paths = ["api/search?q=everywhere", "api/suggest?q=secr"]
        paths += [f"cached?url={site.url()}" for site in self.sites.values()]
        text = " ".join(client.get(f"{path}&project={project}").text for path in paths)
        if link := client.post(f"api/projects/{project}/exports", json={"data": "results"}).json().get("url"):
            text += client.get(link).text
        return secrets_in(text)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_stranger_reads_what_nobody_published(silk, serve, web, client_of, monkeypatch, seed):
    monkeypatch.setattr(guard, "is_public", lambda address: True)  # or the cache would share nothing
    silk.set("crawler", delay=0)
    silk.set("storage", key="a key")
    world = World(silk, serve, web, client_of, random.Random(seed))
    for _ in range(STEPS):
        world.step()
    assert any(seen.headers["Authorization"] for site in world.sites.values() for seen in site.seen)
