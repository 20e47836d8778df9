import base64
import io
import itertools
import json
import random
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from silkline import SilklineError, UsageError
from silkline.accounts import groups, users
from silkline.cli.main import silkline
from silkline.cloud import messages
from silkline.db import backup
from silkline.engine import accounts, admin_accounts, alerting, alerts, importing, pages
from silkline.engine.alerting import links, matching
from silkline.errors import SearchTooCostlyError
from silkline.fetching import webhooks
from silkline.projects.alerts import store
from silkline.search.searcher import Searcher
from tests.support.cloud import record
from tests.support.driving import Driver
from tests.support.site import endless, html, redirect, reply

pytestmark = pytest.mark.both_backends

ATOM = "{http://www.w3.org/2005/Atom}"
LONG = " ".join(f"wolf{number} howls" for number in range(100)) + " wolf"


@pytest.fixture
def hook(serve):
    """A receiver. It gives its `answers` in turn, and then takes everything."""

    def route(handler):
        site.posts.append((handler.headers, handler.body))
        (site.answers.pop(0) if site.answers else reply("", 204))(handler)

    site = serve(fallback=lambda _: route)
    site.posts, site.answers = [], []
    return site


def taken(hook):
    posts, hook.posts = hook.posts, []
    return [(page["url"], page["change"]) for _, body in posts for page in json.loads(body)["data"]["pages"]]


def later(silk):
    """What a server does once every wait is over."""
    silk.sql("UPDATE alerts SET due_at = now(); UPDATE alert_deliveries SET due_at = now() WHERE due_at IS NOT NULL")
    alerting.attend(silk.installation)


def change(silk, texts, project="default"):
    silk.index({url: text and ("", text) for url, text in texts.items()}, project)
    later(silk)


def seconds_to_next(silk):
    with silk.database.snapshot() as cursor:
        return store.seconds_to_next(cursor)


def entries(answer):
    return ElementTree.fromstring(answer.content).findall(f"{ATOM}entry")


def test_a_crawl_and_an_import_deliver_before_they_return(silk, serve, hook, mailbox, tmp_path):
    hooked = silk.engine.add_alert("wolf", webhook=hook.url("/in?utm_source=x"))
    silk.engine.add_alert("wolf =?utf-8?q?=0ABcc:_eve@x.test?= OR wolf", email="ann@example.test")
    silk.engine.add_alert("wolf", email="bob@example.test")
    site = serve({"/": html("a wolf", ["/b"], "Wolves &lt;b&gt;"), "/b": html("a sheep")})
    silk.engine.crawl(site.url(), delay=0)
    ((headers, body),) = hook.posts
    key = base64.b64decode(hooked.secret.removeprefix("whsec_")).hex()
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    openssl = ["openssl", "dgst", "-sha256", "-binary", "-mac", "HMAC", "-macopt", f"hexkey:{key}"]
    digest = subprocess.run(openssl, input=signed, capture_output=True, check=True).stdout
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert (taken(hook), hook.hits("/in?utm_source=x")) == ([(site.url(), "added")], 1)
    assert mailbox[-1]["Subject"] == 'Silkline: 1 new page for "wolf"'
    assert all(text in mailbox[-1].get_content() for text in (site.url(), "New: Wolves <b>", "alert remove 3"))
    assert hooked.secret not in repr([silk.sql("SELECT * FROM alerts"), silk.engine.alerts(), silk.engine.alert(1)])

    (rows := tmp_path / "rows.csv").write_text("id,text\nx,another wolf\n")
    assert [(silk.engine.import_file(rows), taken(hook))[1] for _ in range(2)] == [[("x", "added")], []]
    (folder := tmp_path / "notes").mkdir()
    (folder / "den.txt").write_text("the wolf sleeps")
    silk.engine.import_file(folder)
    assert [url.rpartition("/")[2] for url, _ in taken(hook)] == ["den.txt"]
    assert ("no page yet" in hooked.warnings[0], silk.engine.add_alert("lynx").warnings) == (True, [])
    assert (silk.engine.test_alert(2).state, mailbox[-1]["Bcc"]) == ("delivered", None)
    assert "Bcc:_eve" in mailbox[-1]["Subject"]
    assert seconds_to_next(silk) is None


def test_the_signature_is_that_of_the_reference_libraries():
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    found = webhooks.signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body)
    assert found == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_what_matches(silk, hook):
    change(silk, {"http://a.test/old": "grey wolf", "http://a.test/edited": "grey wolf"})
    silk.engine.add_alert("grey wolf -toy", webhook=hook.url(), filters={"site": "a.test"})
    faceted = silk.engine.add_alert("wolf", filters={"Team": "Blue"})
    silk.engine.synonym("wolf", "lupus")
    silk.engine.pin("grey wolf -toy", "http://a.test/old")
    change(silk, {"http://a.test/half": "a wolf", "http://a.test/toy": "grey toy wolf", "http://b.test/": "grey wolf"})
    assert taken(hook) == []
    change(silk, {"http://a.test/edited": "grey wolf cubs", "http://a.test/latin": "grey lupus"})
    assert taken(hook) == [("http://a.test/edited", "changed"), ("http://a.test/latin", "added")]
    change(silk, {"http://a.test/latin": "nothing"})
    change(silk, {"http://a.test/latin": "grey lupus"})
    assert taken(hook) == [("http://a.test/latin", "changed")]

    row = {"title": "", "date": "", "lang": ""}
    rows = [row | {"url": team, "text": f"{team} wolf", "facets": [("team", team)]} for team in ("blue", "red")]
    for batch in (rows, []):
        importing.store(silk.installation, "default", batch)
    assert [page.url for page in silk.engine.alert(faceted.id).pages] == ["blue"]


def test_duplicates_are_told_once(silk, hook, serve):
    silk.engine.add_alert("wolf", webhook=hook.url())
    site = serve({"/": html("start", ["/1", "/print/1", "/mirror/1"])})
    for routes, wanted in (
        ({"/1": LONG, "/print/1": LONG}, [(site.url("/1"), "added")]),
        ({"/mirror/1": LONG, "/1": LONG}, []),
        ({"/1": f"{LONG} again", "/print/1": f"{LONG} again"}, [(site.url("/1"), "changed")]),
        ({"/mirror/1": f"{LONG} again"}, []),
    ):
        site.routes |= {path: html(text) for path, text in routes.items()}
        silk.crawl(site.url())
        alerting.attend(silk.installation)
        assert taken(hook) == wanted


def test_nothing_is_missed_whatever_fails(silk, hook, monkeypatch):
    monkeypatch.setattr(matching, "CHANGES_PER_STEP", 10)
    monkeypatch.setattr(matching, "PAGES_PER_WEBHOOK", 4)
    dice = random.Random(1)

    def flaky(work, error):
        calls = itertools.count()

        def attempt(*arguments, **options):
            result = work(*arguments, **options)
            if next(calls) % 3 == 1:
                raise error("as if by chance")
            return result

        return attempt

    monkeypatch.setattr(Searcher, "matches_among", flaky(Searcher.matches_among, SearchTooCostlyError))
    monkeypatch.setattr(matching, "_record", flaky(matching._record, SystemExit))
    monkeypatch.setattr("silkline.engine.alerting.sending.post", flaky(webhooks.post, KeyboardInterrupt))
    hook.answers = [reply("", dice.choice((200, 500))) for _ in range(4)]
    silk.engine.add_alert("wolf", webhook=hook.url())
    wanted = []
    for turn in range(2):
        texts = {f"{turn}-{own}": f"{dice.choice(('wolf', 'sheep'))} n{turn}x{own}" for own in range(20)}
        wanted += [url for url, text in texts.items() if "wolf" in text]
        silk.index({url: ("", text) for url, text in texts.items()})
        while seconds_to_next(silk) is not None:
            try:
                later(silk)
            except (SystemExit, KeyboardInterrupt):
                continue
    distinct = {(headers["webhook-id"], body) for headers, body in hook.posts}
    assert len(hook.posts) > len(distinct) == len(dict(distinct))
    assert sorted(page["url"] for _, body in distinct for page in json.loads(body)["data"]["pages"]) == sorted(wanted)


def test_every_change_that_matches_is_told_and_no_other(silk, hook, monkeypatch):
    monkeypatch.setattr(matching, "CHANGES_PER_STEP", 10)
    dice, texts = random.Random(2), {}
    silk.engine.add_alert("grey wolf -toy", webhook=hook.url())

    def is_match(text):
        return {"grey", "wolf", "toy"} & set((text or "").split()) == {"grey", "wolf"}

    for _ in range(5):
        changed, matched = set(), set()
        for _ in range(3):
            words = (dice.choices(("grey", "wolf", "grey wolf", "toy", "den"), k=2) for _ in itertools.count())
            new = {f"p{own}": f"p{own} {' '.join(next(words))}" for own in dice.sample(range(20), 9)}
            new |= {url: dice.choice((None, texts.get(url))) for url in dice.sample(sorted(new), 3)}
            differing = {url for url in new if new[url] != texts.get(url)}
            changed |= differing
            matched |= {url for url in differing if is_match(new[url])}
            texts |= new
            if dice.random() < 0.3:
                pages.reindex(silk.installation, "default")
            silk.index({url: text and ("", text) for url, text in new.items()})
            if dice.random() < 0.5:  # a look that may stop halfway, and sends nothing
                silk.sql("UPDATE alerts SET due_at = now()")
                matching.match_step(silk.installation, None)
        later(silk)
        told = {url for url, _ in taken(hook)}
        assert {url for url in changed if is_match(texts[url])} <= told <= {url for url in matched if texts[url]}
        assert told


def test_a_restored_backup_goes_on_with_the_same_ids(silk, hook, new_database, migrated_template):
    silk.engine.add_alert("wolf", webhook=hook.url())
    silk.index({"a": ("", "wolf")})
    with silk.database.snapshot() as cursor:
        backup.write_backup(cursor, (saved := io.BytesIO()).write)
    later(silk)
    restored = Driver(replace(silk.installation.settings, database=new_database(migrated_template)))
    with restored.engine:
        with restored.database.transaction() as cursor:
            backup.read_backup(cursor, io.BytesIO(saved.getvalue()))
        restored.set("storage", key="another")
        later(restored)
        assert "another key" in restored.engine.alerts()[0].problem
        restored.engine.renew_alert(1, secret=True)
        restored.engine.retry_alert(1)
    first, again = (headers["webhook-id"] for headers, _ in hook.posts)
    assert first == again


def test_a_failed_delivery_waits_longer_each_time_and_says_why(silk, hook, serve):
    other = serve({"/": "elsewhere"})
    silk.set("limits", fetch_seconds=1)
    silk.engine.add_alert("wolf", webhook=hook.url())
    hook.answers = [reply("", 500), redirect(other.url(), 307), endless(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.1)]
    silk.index({"a": ("", "wolf")})
    for reason, longest in (("HTTP 500", 6), ("no redirect", 66), ("no full answer", 330)):
        later(silk)
        assert (reason in silk.engine.alerts()[0].problem, seconds_to_next(silk) <= longest) == (True, True)
    assert (seconds_to_next(silk) > 200, other.seen) == (True, [])
    silk.sql("UPDATE alert_deliveries SET attempts = 10, created_at = now() - interval '4 days'")
    hook.answers = [reply("", 503), endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 1000)]
    later(silk)
    assert (silk.engine.alert(1).deliveries[0].state, seconds_to_next(silk)) == ("failed", None)
    silk.engine.retry_alert(1)
    assert (silk.engine.alerts()[0].problem, silk.engine.alert(1).deliveries[0].state) == (None, "delivered")
    assert len({headers["webhook-id"] for headers, _ in hook.posts}) == 1


def test_a_long_crawl_is_told_of_in_few_messages(silk, hook, serve):
    silk.engine.add_alert("wolf", webhook=hook.url())
    crawl_id = silk.begin(serve({"/": "a wolf"}).url())
    change(silk, {"a": "wolf one"})
    change(silk, {"b": "wolf two"})
    assert hook.posts == []
    silk.pass_time(minutes=6)
    silk.sql("UPDATE alerts SET looked_at = now() - interval '6 minutes'")
    later(silk)
    assert (len(hook.posts), len(taken(hook))) == (1, 2)
    silk.finish(crawl_id)
    alerting.attend(silk.installation)
    assert len(taken(hook)) == 1


def test_an_alert_tells_only_what_its_owner_may_still_see(silk, hook, client_of, web):
    client_of("admin")
    ann, eve = client_of("ann"), client_of("eve")
    change(silk, {"old": "sheep"}, "zoo")
    made = ann.post("api/alerts", json={"query": "wolf", "project": "zoo", "webhook": hook.url("/key")}).json()
    limited = {"Authorization": f"Bearer {accounts.issue_token(silk.installation, 'ann', read_only=True)}"}
    (shown,) = web.get("api/alerts", headers=limited).json()
    assert (shown["webhook"], shown["feed_url"]) == (f"http://{hook.host}", None)
    for method, path in (("GET", ""), ("DELETE", ""), ("POST", "/test"), ("POST", "/retry"), ("POST", "/renew")):
        assert eve.request(method, f"api/alerts/1{path}").status_code == 404
    change(
        silk,
        {"http://a.test/kept": "a wolf", "http://a.test/gone": "the wolf", "http://a.test/cut": "wolf secret"},
        "zoo",
    )
    assert ("private address" in ann.get("api/alerts").json()[0]["problem"], hook.seen) == (True, [])

    silk.engine.remove("http://a.test/gone", project="zoo")
    silk.set("crawler", allow_private=(hook.host,))
    change(silk, {"http://a.test/cut": "redacted"}, "zoo")
    for text in (hook.posts[0][1].decode(), web.get(made["feed_url"]).text, ann.get("api/alerts/1").text):
        assert ("a.test/kept" in text, "a.test/gone" in text, "wolf secret" in text) == (True, False, False)

    hook.answers = [reply("", 500)]
    change(silk, {"waiting": "wolf cub"}, "zoo")
    taken(hook)
    silk.engine.set_project("zoo", published=False)
    change(silk, {"hidden": "wolf den"}, "zoo")
    assert (hook.posts, ann.get("api/alerts").json(), seconds_to_next(silk)) == ([], [], None)
    assert web.get(made["feed_url"]).status_code == 404
    refusals = [ann.post("api/alerts", json={"query": "a", "project": name}) for name in ("zoo", "zzz")]
    assert refusals[0].text.replace("zoo", "zzz") == refusals[1].text

    silk.engine.add_alert("wolf", project="zoo")
    admin_accounts.remove(silk.installation, "ann")
    assert [own.owner for own in silk.engine.alerts()] == [None]
    silk.engine.delete_project("zoo")
    assert silk.sql("SELECT id FROM alerts") == []


def test_a_withdrawn_share_or_group_and_a_disabled_account_silence_an_alert(silk, hook, client_of, web):
    def share(**whom):
        return lambda has: silk.engine.share_project("zoo", undo=not has, **whom)

    def join(has):
        with silk.database.transaction() as cursor:
            groups.add(cursor, users.named(cursor, "ann").id, ["Staff"])
        if not has:
            silk.sql("DELETE FROM memberships")

    def enable(has):
        share(signed_in=True)(True)
        admin_accounts.change(silk.installation, "ann", disabled=not has)

    client_of("admin")
    ann = client_of("ann")
    silk.set("crawler", allow_private=(hook.host,))
    change(silk, {"old": "sheep"}, "zoo")
    silk.engine.set_project("zoo", published=False)
    share(user="ann")(True)
    share(group="Staff")(True)
    feed = ann.post("api/alerts", json={"query": "wolf", "project": "zoo", "webhook": hook.url()}).json()["feed_url"]
    for turn, give in enumerate((share(user="ann"), join, enable)):
        give(True)
        hook.answers = [reply("", 500)]
        change(silk, {f"seen{turn}": f"wolf a{turn}"}, "zoo")
        assert (taken(hook), len(entries(web.get(feed)))) == ([(f"seen{turn}", "added")], turn + 1)
        give(False)
        change(silk, {f"unseen{turn}": f"wolf b{turn}"}, "zoo")
        assert (hook.posts, web.get(feed).status_code, seconds_to_next(silk)) == ([], 404, None)
        assert "may no longer search" in silk.engine.alerts()[0].problem


def test_an_account_mails_only_those_who_agree(silk, mailbox, client_of, web, monkeypatch):
    client_of("admin")
    ann = client_of("ann")
    change(silk, {"old": "sheep"})
    new = {"query": "wolf", "email": "bob@example.test"}
    assert "public_url" in ann.post("api/alerts", json=new).json()["error"]
    silk.set("server", public_url=web.base)
    assert ann.post("api/alerts", json=new).json()["unconfirmed"]
    change(silk, {"a": "a wolf"})
    assert "not been confirmed" in ann.post("api/alerts/1/test").json()["reason"]
    (asking,) = mailbox
    link = dict(asking.raw_items())["List-Unsubscribe"].strip("<>")
    assert (link in asking.get_content(), "wolf" in asking.as_string()) == (True, False)
    assert link.rpartition("=")[2] not in ann.get("api/alerts/1").text

    assert "Stop these mails" in choose(web, link, "confirm").text
    change(silk, {"b": "the wolf"})
    assert (len(mailbox), link in mailbox[1].get_content()) == (2, True)
    assert mailbox[1]["Message-ID"] == f"<{ann.get('api/alerts/1').json()['deliveries'][0]['id']}@example.test>"
    assert "no more mail" in choose(web, link, "stop").text
    change(silk, {"c": "that wolf"})
    assert (len(mailbox), len(ann.get("api/alerts/1").json()["pages"])) == (2, 3)

    assert [ann.post("api/alerts", json=new).status_code for _ in range(3)] == [200, 200, 429]
    monkeypatch.setattr(alerts, "MOST_FOR_AN_ACCOUNT", 4)
    assert [ann.post("api/alerts", json={"query": "a"}).status_code for _ in range(2)] == [200, 403]


def choose(browser, path, action):
    fields = {own["name"]: own["value"] for own in browser.get(path).page.select("main input[type=hidden]")}
    return browser.post(path, data=fields | {"action": action})


def test_the_console_and_the_feed(silk, client_of, web, monkeypatch):
    client_of("ann")
    change(silk, {"http://a.test/": "wolf"})
    web.sign_in("ann")
    form = web.get("?q=wolf&site=a.test&after=2020").page.select_one("main a[href*=alerts]")["href"]
    assert "no word" in web.submit(form, "alerts", q="", by="feed").page.select_one(".error").text
    ticked = {own["name"]: own["value"] for own in web.get(form).page.select("[type=checkbox]")}
    address = web.submit(form, "alerts", q="wolf", by="feed", **ticked).page.select_one("#feed")["href"]
    assert [(own.query, own.filters) for own in silk.engine.alerts()] == [("after:2020-01-01 wolf", {"site": "a.test"})]
    assert entries(web.get(address)) == []

    monkeypatch.setattr(links, "FEED_ENTRIES", 2)
    title = "<script>]]> & \ufffe"
    silk.index({f"http://a.test/?a={own}&b": (title, f"wolf <i>{own}</i>") for own in range(3)})
    later(silk)
    first = web.get(address)
    rest = web.get(ElementTree.fromstring(first.content).find(f"{ATOM}link[@rel='next']").get("href"))
    found = entries(first) + entries(rest)
    assert [own.find(f"{ATOM}link").get("href") for own in found] == [f"http://a.test/?a={own}&b" for own in (2, 1, 0)]
    assert (found[0].findtext(f"{ATOM}title"), "<i>2" in found[0].findtext(f"{ATOM}summary")) == (
        "<script>]]> & \ufffd",
        True,
    )
    assert len({own.findtext(f"{ATOM}id") for own in found}) == 3
    assert web.get("alerts/1").page.select("main script, main i") == []

    renewed = choose(web, "alerts/1", "feed").page.select_one("#feed")["href"]
    assert [web.get(own).status_code for own in (address, renewed, "alerts.atom?token=%00")] == [404, 200, 404]
    assert web.submit("alerts", q="a", by="webhook", webhook="http://127.0.0.1:9/").page.select_one("#secret")
    assert not web.get("alerts/2").page.select("#secret")
    assert len(choose(web, "alerts/1", "remove").page.select(".rows li")) == 1


def test_the_commands(silk, hook):
    environment = silk.environment() | {"SILKLINE_STORAGE_DATA_DIR": str(silk.installation.settings.storage.folder)}

    def run(*arguments):
        return CliRunner().invoke(silkline, ["alert", *arguments], env=environment, catch_exceptions=False).stdout

    assert "Secret, not shown again: whsec_" in run("add", "grey", "wolf", "--webhook", hook.url())
    assert json.loads(run("add", "a", "--filter", "lang=de", "--json"))["filters"] == {"lang": "de"}
    assert "Delivered" in run("test", "1")
    hook.answers = [reply("", 500), reply("", 502)]
    with pytest.raises(SilklineError, match="HTTP 500"):
        run("test", "1")
    change(silk, {"a": "grey wolf"})
    assert ("HTTP 502" in run("list"), "1 page: waiting after 1 attempt" in run("show", "1")) == (True, True)
    assert (run("retry", "1"), run("remove", "1")) == ("All is delivered.\n", "Removed alert 1.\n")
    assert "alerts.atom?token=" in run("renew", "2")
    for wrong, message in (
        (["--email", "ann@example.test"], "no mail server"),
        (["--email", "a@b.test\nBcc: c@d.test"], "not a mail address"),
        (["--webhook", "ftp://127.0.0.1/"], "no address for a webhook"),
        (["--webhook", "http://a:b@127.0.0.1/"], "password"),
        (["--webhook", hook.url(), "--email", "a@b.test"], "one place"),
    ):
        with pytest.raises(UsageError, match=message):
            run("add", "wolf", *wrong)


def test_on_lambda_the_jobs_function_delivers_and_is_not_woken_for_nothing(cloud, silk, serve, hook, monkeypatch):
    def call_admin(_aws, operation, arguments):
        return cloud.call("admin", {"operation": operation, "arguments": arguments})["result"]

    monkeypatch.setattr("silkline.cloud.remote.call_admin", call_admin)
    added = CliRunner().invoke(silkline, ["alert", "add", "wolf", "--webhook", hook.url(), "--remote"])
    assert "after the address of the search page: alerts.atom?token=" in added.stdout
    hook.answers = [reply("", 500)]
    cloud.call("seed", {"url": serve({"/": "a wolf"}).url()})
    cloud.run()
    cloud.run_started()
    assert (len(taken(hook)), silk.sql("SELECT 1 FROM wakeups WHERE name = 'clock'")) == (1, [(1,)])
    silk.sql("UPDATE alert_deliveries SET due_at = now()")
    cloud.deliver([record(messages.WAKE)])
    cloud.run_started()
    assert len(taken(hook)) == 1
    cloud.call("sweep")
    assert cloud.started == []
    cloud.call("admin", {"operation": "alerts.test", "arguments": {"alert_id": 1}})
    assert (hook.posts, set(cloud.started)) == ([], {"jobs"})
    cloud.run_started()
    assert json.loads(hook.posts[0][1])["type"] == "alert.test"
