"""Whatever several accounts do, text that needed credentials reaches a stranger only if someone published it."""

import base64
import io
import random
import re
import zipfile
from contextlib import suppress
from functools import partial

import pytest

from silkline.errors import ForbiddenError
from silkline.fetching import guard
from tests.support.logins import download
from tests.support.site import html, redirect, reply

pytestmark = pytest.mark.both_backends

SEEDS = range(6)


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
    """Two protected sites and one project, beside a plain model of which words have been allowed to whom."""

    def __init__(self, silk, serve, web, client_of, rng):
        self.silk, self.rng = silk, rng
        self.sites = {name: serve(protected(name, lambda: rng.choice((200, 200, 401)))) for name in "bc"}
        self.direct = self.sites["b"].url()
        self.indirect = serve({"/": redirect(self.direct)}).url()
        self.clients = {name: client_of(name) for name in ("boss", "ann", "eve")} | {"stranger": web}
        self.is_anns = rng.random() < 0.4
        if self.is_anns:
            silk.engine.create_project("default", owner="ann")
        self.given = set()  # the words whose logins the project's crawls were given
        self.disclosed = set()  # those of them that it had when it was published

    def steps(self):
        """Every kind, in any order."""
        steps = [
            *(partial(self.sign_in, site, login) for site, login in (("b", "jo"), ("b", "al"), ("c", "jo"))),
            *(partial(self.crawl, url) for url in (self.direct, self.indirect)),
            partial(self.crawl, self.direct, anonymous=True),
            *(partial(self.crawl_elsewhere, project) for project in ("second", "third")),
            partial(download, self.silk, self.direct, auth="op:pw"),
            partial(self.download, "boss", auth="boss:pw"),
            partial(self.download, "eve"),
            *(partial(self.publish, published) for published in (True, True, False)),
        ]
        return self.rng.sample(steps, len(steps))

    def sign_in(self, site, login):
        confirms = self.rng.random() < 0.7
        with suppress(ForbiddenError):
            self.crawl(self.sites[site].url(), auth=f"{login}:pw", share_with_owner=confirms)
        if confirms or not self.is_anns:
            self.given.add(f"secret{site}{login}")

    def crawl(self, url, **options):
        self.silk.crawl(url, depth=1, **options)

    def crawl_elsewhere(self, project):
        """A first crawl uses the cache, and is published."""
        self.crawl(self.rng.choice((self.direct, self.indirect)), project=project)
        assert not self.read("stranger", project)

    def download(self, who, **options):
        client = self.clients[who]
        begun = client.post("api/downloads", json={"url": self.direct, **options}).json()
        self.silk.finish(begun["id"])
        assert self.clients["ann"].get(f"api/downloads/{begun['id']}").status_code == 404
        if link := client.get(f"api/downloads/{begun['id']}").json()["url"]:
            with zipfile.ZipFile(io.BytesIO(client.get(link).content)) as archive:
                found = secrets_in(str([archive.read(file) for file in archive.namelist()]))
            assert found == ({"secretbboss"} if options else set())

    def publish(self, published):
        self.clients["ann" if self.is_anns else "boss"].patch("api/projects/default", json={"published": published})
        self.disclosed = set(self.given) if published else set()

    def read(self, reader, project="default"):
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
    world, managers_saw = World(silk, serve, web, client_of, random.Random(seed)), set()
    for step in world.steps():
        print(step)  # shown if it fails
        step()
        assert world.read(world.rng.choice(("stranger", "eve"))) <= world.disclosed
        managers_saw |= world.read("ann" if world.is_anns else "boss")
        assert managers_saw <= world.given
    assert managers_saw
