import asyncio
import json
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters

from silkline.engine import accounts

pytestmark = pytest.mark.both_backends

LONG = "<title>Wolves</title>" + "".join(f"<h2 id=s{n}>Part {n}</h2><p>{'The pack howls. ' * 100}" for n in range(20))
MODERN = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}


@pytest.fixture
def url(silk, serve):
    site = serve({"/": LONG + "<h2 id=food>Food</h2><p>They eat <b>deer</b>."})
    silk.crawl(site.url())
    silk.index({"https://z.test/": ("Zebracorn", "It eats deer too.")}, "private")
    silk.engine.set_project("private", published=False)
    return site.url()


async def converse(server, mode, url):
    """Gives the version that was agreed on, and the projects that were seen."""
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ["search", "read_page", "list_projects"], True
        )
        found = await client.call_tool("search", {"query": "what do they eat", "project": "default", "limit": 3})
        (hit,) = found.structured_content["results"]
        assert (hit["url"], hit["section"], json.loads(found.content[0].text)) == (
            url,
            "food",
            found.structured_content,
        )
        section = await client.call_tool("read_page", {"url": url, "section": hit["section"]})
        assert section.content[0].text.endswith("\n\n## Food\n\nThey eat **deer**.")

        first = (await client.call_tool("read_page", {"url": url})).content[0].text
        offset = int(first.partition("offset=")[2].partition(".")[0])
        rest = (await client.call_tool("read_page", {"url": url, "offset": offset})).content[0].text
        assert ((first + rest).count("## Part"), "offset=" in rest, "Part 19; Food]" in first) == (20, False, True)

        for name, arguments in [("search", {}), ("search", {"query": "a", "limit": "x"}), ("read_page", {"url": "b"})]:
            assert (await client.call_tool(name, arguments)).is_error
        with pytest.raises(MCPError, match="name of a tool"):
            await client.call_tool("delete_project", {})
        everywhere = (await client.call_tool("search", {"query": "deer"})).structured_content["results"]
        listed = (await client.call_tool("list_projects")).structured_content["projects"]
        assert {own["name"] for own in listed} == {own["project"] for own in everywhere}
        secret = await client.call_tool("read_page", {"url": "https://z.test/"})
        assert secret.is_error == (len(listed) == 1)
        return client.protocol_version, [own["name"] for own in listed]


def test_the_official_client_over_http(url, web):
    assert asyncio.run(converse(f"{web.base}mcp", "auto", url)) == (MODERN, ["default"])
    assert asyncio.run(converse(f"{web.base}mcp", "legacy", url)) == ("2025-11-25", ["default"])


def test_the_official_client_over_stdio(url, silk, cli, client_of):
    def server(*flags):
        return StdioServerParameters(
            command=sys.executable, args=["-m", "silkline", "mcp", *flags], env=cli.environment
        )

    assert asyncio.run(converse(server(), "auto", url)) == (MODERN, ["default", "private"])
    client_of("ann"), client_of("eve")
    token = accounts.issue_token(silk.installation, "eve")
    assert asyncio.run(converse(server("--token", token), "legacy", url)) == ("2025-11-25", ["default"])


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def test_rights_and_origins(url, silk, web, client_of):
    ann, listing = client_of("ann"), request("tools/call", name="list_projects")
    assert ("private" in ann.post("mcp", json=listing).text, "private" in web.post("mcp", json=listing).text) == (
        True,
        False,
    )
    origins = {web.base.rstrip("/"): 200, "https://evil.test": 403, "null": 403, "http://localhost:1": 403}
    assert {own: ann.post("mcp", json=listing, headers={"Origin": own}).status_code for own in origins} == origins
    assert web.post("mcp", json=listing, headers={"Origin": "http://evil.test", "Host": "evil.test"}).status_code == 403
    silk.set("server", allowed_origins=("https://evil.test",))
    assert web.post("mcp", json=listing, headers={"Origin": "https://evil.test"}).status_code == 200
    assert [web.request(method, "mcp").status_code for method in ("GET", "DELETE")] == [405, 405]

    assert web.post("mcp", json=listing, headers={"Authorization": "Bearer wrong"}).status_code == 401
    silk.set("accounts", public_search=False)
    refused = web.post("mcp", json=listing)
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_limited_token_reads_only_its_projects(url, silk, web, client_of):
    client_of("ann")
    asked = ["api/page?url=https://z.test/&project=", "api/passages?q=zebracorn&project=", "api/changes?project="]
    for project in ("default", "private"):
        token = accounts.issue_token(silk.installation, "ann", read_only=True, projects=[project])
        web.headers["Authorization"] = f"Bearer {token}"
        answers = [web.get(path + name) for path in asked for name in ("private", "*")][:-1]  # changes take one project
        calls = {"search": {"query": "deer"}, "read_page": {"url": "https://z.test/"}}
        answers += (web.post("mcp", json=request("tools/call", name=own, arguments=calls[own])) for own in calls)
        assert {"Zebracorn" in answer.text for answer in answers} == {project == "private"}


def test_stdio_answers_a_failure_and_goes_on(url, command, remote_command):
    messages = [request("tools/call", name="list_projects"), {"jsonrpc": "2.0", "method": "notifications/initialized"}]
    lines = "".join(f"{json.dumps(message)}\n" for message in messages) * 2
    for run in (command, remote_command):
        assert run("mcp", input=lines).stdout.count('"name": "private"') == 2
        refusals = map(json.loads, run("mcp", "--token", "wrong", input=lines).stdout.splitlines())
        assert [(own["id"], "revoked" in own["error"]["message"]) for own in refusals] == [(1, True)] * 2


def test_versions_and_errors(web):
    def outcome(message, **headers):
        named = {f"Mcp-{name.replace('_', '-')}": value for name, value in headers.items()}
        answer = web.post("mcp", headers=named, **{"data" if isinstance(message, bytes) else "json": message})
        return answer.status_code, answer.json().get("error", {}).get("code") if answer.text else answer.text

    for asked, given in {"2025-03-26": "2025-03-26", "1999-01-01": "2025-11-25", MODERN: "2025-11-25"}.items():
        answer = web.post("mcp", json=request("initialize", protocolVersion=asked))
        assert (answer.json()["result"]["protocolVersion"], "Mcp-Session-Id" in answer.headers) == (given, False)
    assert outcome({"jsonrpc": "2.0", "method": "notifications/initialized"}) == (202, "")
    assert outcome({"jsonrpc": "2.0", "id": 1, "result": {}}) == (202, "")
    assert outcome(request("ping"), protocol_version="2025-06-18") == (200, None)
    assert outcome(request("ping"), protocol_version="1999-01-01") == (400, -32022)
    assert outcome(request("resources/list")) == (200, -32601)
    assert outcome(b"{") == outcome(b"[" * 100_000) == outcome(b"\xff") == (400, -32700)
    assert outcome(b" " * (2 << 20)) == (413, -32600)
    for message in ([], 5, {"id": 1, "method": "ping"}, request("ping") | {"id": None}, request(7)):
        assert outcome(message) == (400, -32600)
    assert [own["result"] for own in web.post("mcp", json=[request("ping")] * 2).json()] == [{}, {}]
    assert outcome([request("ping")], protocol_version="2025-06-18") == (400, -32600)

    call, modern = request("tools/call", name="list_projects", _meta=META), {"protocol_version": MODERN}
    assert outcome(call, **modern, method="tools/call", name="list_projects") == (200, None)
    assert outcome(call, **modern, method="tools/call", name="search") == outcome(call) == (400, -32020)
    assert outcome(request("tools/list"), **modern, method="tools/list") == (400, -32602)
    assert outcome(request("ping", _meta=META), **modern, method="ping") == (404, -32601)
