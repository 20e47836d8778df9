"""What the owner sees of the brake and of changed rules, and each way to let held changes through."""

import json
import re
import shlex

import pytest

from silkline import SilklineError
from silkline.cli.client import _report
from tests.support.driving import wait_for
from tests.support.site import essay, html
from tests.support.web import PASSWORD, Browser

PATHS = [f"/p{number}" for number in range(12)]
HELD = "12 pages are kept as before"


@pytest.fixture
def site(silk, serve):
    """It was crawled whole, and has since lost all but its home page."""
    site = serve({"/": html("everywhere", PATHS)} | {path: html(f"everywhere {essay(path)}") for path in PATHS})
    silk.crawl(site.url())
    site.routes = {"/": site.routes["/"]}
    return site


@pytest.mark.parametrize("command", [["crawl"], ["project", "start", "default"]])
def test_a_braked_command_exits_with_1_until_removals_are_allowed(silk, cli, site, command):
    done = cli(*command)
    assert (done.returncode, "12 held." in done.stdout, done.stderr.count(HELD)) == (1, True, 1)
    assert (cli(*command, "--allow-removals").returncode, silk.paths(), silk.holds()) == (0, ["/"], [])


def test_json_stays_one_value_and_status_shows_the_hold(cli, site):
    report = json.loads(cli("crawl", "--json").stdout)
    assert (report["held"], report["warnings"]) == (12, [report["error"]])
    for command in (["status"], ["project", "show", "default"]):
        assert f"Held: {report['error']}" in cli(*command).stdout


def test_the_advice_names_the_project(silk, site):
    silk.sql("UPDATE projects SET name = 'old wiki'")
    assert "`silkline crawl --allow-removals --project 'old wiki'`" in silk.crawl(project="old wiki").warnings[0]


def test_a_braked_scheduled_run_exits_with_1(silk, cli, site):
    silk.sql("UPDATE projects SET next_run_at = now()")
    done = cli("project", "due", "--json")
    assert (done.returncode, json.loads(done.stdout)["runs"][0]["held"], HELD in done.stderr) == (1, 12, True)


def test_run_goes_on_serving(cli, site):
    process = cli.start("run", "--port", 0, "--json")
    said = ""
    while "Serving until" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    assert (HELD in said, json.loads(process.stdout.readline())["held"]) == (True, 12)
    with Browser(re.search(r"http\S+", said)[0]) as browser:
        assert browser.get("api/search?q=everywhere").json()["total"] == 13


@pytest.mark.parametrize(("method", "arguments"), [("crawl", []), ("start_project", ["default"])])
def test_in_python(silk, site, method, arguments):
    with pytest.raises(SilklineError, match=HELD) as raised:
        getattr(silk.engine, method)(*arguments)
    assert raised.value.report.held == silk.engine.status().holds[0].pages == 12
    assert getattr(silk.engine, method)(*arguments, allow_removals=True).removed == 12


def test_the_seed_function_takes_the_key(silk, site, cloud):
    crawl = silk.get(cloud.call("seed", {"url": site.url(), "allow_removals": True})["crawl"])
    assert crawl.plan.unbraked_sources == (site.url(),)


def test_the_route_is_for_those_who_manage_the_project(silk, site, web, client_of):
    admin, other, path = client_of("ann"), client_of("bob"), "api/projects/default/allow"
    assert admin.post(path).status_code == 400
    silk.crawl()
    assert [client.post(path).status_code for client in (web, other)] == [401, 403]
    assert admin.post(path).json()["holds"][0]["pages"] == 12
    assert [report.removed for report in silk.attend()] == [12]


def test_the_console_allows_and_undoes(silk, cli, site, chromium):
    silk.crawl()
    address = re.search(r"http\S+", cli.start("serve", "--port", 0).stderr.readline())[0]
    chromium.get(address)
    for name, text in {"name": "ann", "password": PASSWORD}.items():
        chromium.one(f"main [name={name}]").send_keys(text)
    chromium.follow("Create the account")
    chromium.get(address.partition("register")[0] + "projects/default")
    assert HELD in chromium.texts(".holds")[0]
    for look in ({"width": 340, "dark": True}, {}):
        chromium.emulate(**look)
        assert chromium.faults() == []
    chromium.follow("Allow these changes")
    wait_for(lambda: "Undo run 3" in chromium.texts("main")[0])
    assert (silk.paths(), chromium.all(".holds")) == (["/"], [])
    chromium.follow("Undo run 3")
    assert "being undone" in chromium.texts("main")[0]
    wait_for(lambda: len(silk.paths()) == 13)


def test_the_summary_names_changed_rules_and_the_flags_that_keep_them(silk, cli, serve):
    site = serve({"/": html("everywhere", ["/a"]), "/a": html("everywhere else")})
    assert silk.crawl(site.url(), exclude=["*/a", "* b"], depth=3, sitemaps=False).warnings == []
    saved = silk.sql("SELECT rules FROM sources")
    done = cli("crawl", site.url(), "--delay", 0, "--depth", 3)
    assert (done.returncode, "(exclude from */a * b to none, sitemaps from off to none)" in done.stderr) == (0, True)
    flags = re.search(r"crawl that URL with (.*)", done.stderr)[1]
    assert flags == "--depth 3 --exclude '*/a' --exclude '* b' --no-sitemaps --delay 0"
    cli("crawl", site.url(), *shlex.split(flags), "--detach")
    assert silk.sql("SELECT rules FROM sources") == saved


def test_the_client_reads_the_reports_of_other_releases(silk, site):
    fields = vars(silk.engine.status().crawl)
    earlier = {name: value for name, value in fields.items() if name not in ("held", "warnings")}
    assert vars(_report({"crawl": earlier | {"later": 1}})) == fields
