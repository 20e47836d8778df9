from pathlib import Path

import pytest

from silkline import UsageError
from silkline.config import Settings, load_settings

CLEAN = "[crawler]\nstart_url = http://a.test/é%20x\ndelay = 0.5\nmax_pages = 2000\n[database]\npassword = 5% #1;\n"


def load(tmp_path, content, **environment):
    path = tmp_path / "config.ini"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(path, environment)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        "My settings: 2026\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("[crawler]", "[ Crawler ]").replace("max_pages =", "Max-Pages:"),
        CLEAN.replace("\ndelay", "\n    delay"),
        CLEAN.replace("0.5", "0,5  ; be kind").replace("2000", "2,000"),
        CLEAN.replace("http://a.test/é%20x", '"http://a.test/é%20x"'),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    settings = load(tmp_path, saved)
    assert settings.crawler.start_url == ("http://a.test/%C3%A9%20x",)
    assert (settings.crawler.delay, settings.crawler.max_pages) == (0.5, 2000)
    assert settings.database.password == "5% #1;"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[crawler]\ndepth = two", r"\[crawler\] depth is 'two': it must be a whole number"),
        ("[crawler]\ndepth = 0", "from 1"),
        ("[crawler]\ndelay = 1,000", "seconds from 0"),
        ("[crawler]\ndelay = nan", "seconds from 0"),
        ("[crawler]\ndeph = 2", "did you mean depth"),
        ("[server]\ndepth = 2", r"move it under \[crawler\]"),
        ("[crawlr]\ndepth = 2", "did you mean crawler"),
        ("depth = 2\n[crawler]", "line 1: a setting must stand under a section"),
        ("[crawler]\ndepth = 2\ndepth = 3", "line 3: depth appears twice"),
        ("[crawler]\ndepth = 2\n[Crawler]\ndepth = 3", "set twice"),
        ("[crawler]\ndepth 2", "line 2"),
        ("[server]\nport = 99999", "0 to 65535"),
        ("[crawler]\nstart_url = ftp://a.test", "web address"),
        (b"PK\3\4\0\0", "not a settings file"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, content, message):
    with pytest.raises(UsageError, match=message) as caught:
        load(tmp_path, content)
    assert "\n" not in str(caught.value)


def test_the_environment_overrides_the_file(tmp_path):
    settings = load(tmp_path, "[crawler]\ndepth = 2\nscope = any", SILKLINE_CRAWLER_DEPTH="3")
    assert (settings.crawler.depth, settings.crawler.scope) == (3, "any")


def test_where_the_file_comes_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings(None, {}) == Settings()
    for port, name in enumerate(["config.ini", "named.ini", "flag.ini"], 1):
        Path(name).write_text(f"[server]\nport = {port}")
    named = {"SILKLINE_CONFIG": "named.ini"}
    assert [load_settings(*given).server.port for given in [(None, {}), (None, named), ("flag.ini", named)]] == [
        1,
        2,
        3,
    ]
    with pytest.raises(UsageError, match=r"absent\.ini"):
        load_settings("absent.ini", {})


def test_a_list_may_span_lines_and_a_folder_is_relative_to_the_file(tmp_path):
    settings = load(
        tmp_path, "[crawler]\nstart_url = a.test,\n  http://b.test/?x=1\n  localhost:81\n[storage]\ndata_dir = d"
    )
    assert settings.crawler.start_url == ("https://a.test/", "http://b.test/?x=1", "http://localhost:81/")
    assert settings.storage.folder == tmp_path / "d"


def test_a_model_as_people_name_it(tmp_path):
    def model(text):
        (tmp_path / "config.ini").write_text(f"[search]\nmodel = {text}")
        return load_settings(tmp_path / "config.ini", {}).search.model

    for text in ("ada/mini", "hf.co/ada/mini", "https://www.huggingface.co/ada/mini/tree/main"):
        assert model(text) == "ada/mini"
    (tmp_path / "models/mini").mkdir(parents=True)
    assert model("models/mini") == model("./models/mini") == tmp_path / "models/mini"
    assert model("None") is model("0") is None
    for text in ("mini/model.onnx", "https://a.test/mini"):
        with pytest.raises(UsageError, match="a folder with"):
            model(text)


def test_the_shipped_file_holds_the_defaults():
    assert load_settings(Path(__file__).parents[2] / "config.ini", {}) == Settings()


def test_a_password_is_never_shown(tmp_path):
    assert "5%" not in repr(load(tmp_path, CLEAN))


def test_opensearch_as_people_type_it(tmp_path):
    nodes = ("https://a.test:9200", "http://b.test/search")
    for typed in ("{}/,{}", "{}, {}/  ; two nodes", "{} # the first\n  {}", '"{} {}"'):
        settings = load(tmp_path, f"[search]\nbackend = OpenSearch\n[opensearch]\nurl = {typed.format(*nodes)}")
        assert (settings.search.backend, settings.opensearch.url) == ("opensearch", nodes)
    assert load(tmp_path, "[opensearch]\nurl =  # none yet").opensearch.url == ()
    for typed in ("localhost:9200", "https://ann:hunter2", "https://ann:hunter2#@a.test", "ftp://a.test", "http://[a"):
        with pytest.raises(UsageError, match="begin with http") as caught:
            load(tmp_path, f"[opensearch]\nurl = {typed}")
        assert "hunter2" not in str(caught.value)
    with pytest.raises(UsageError, match=r"set \[opensearch\] url too"):
        load(tmp_path, "[search]\nbackend = opensearch").check()


def test_sign_on_and_proxies_as_people_type_them(tmp_path):
    settings = load(
        tmp_path,
        "[oidc]\nissuer = https://a.test/Staff/.well-known/openid-configuration\nallowed_groups = Search admins, Ops\n"
        "allowed_domains = @Example.org\n[server]\ntrusted_proxies = 127.0.0.1, 10.1.2.3/8 ::1\n",
    )
    assert (settings.oidc.issuer, settings.oidc.allowed_domains) == ("https://a.test/Staff", ("example.org",))
    assert settings.oidc.allowed_groups == ("Search admins", "Ops")
    pasted = load(tmp_path, "[oidc]\nadmin_group = Search\xa0admins\nallowed_groups = All\xa0staff").oidc
    assert (pasted.admin_group, pasted.allowed_groups) == ("Search admins", ("All staff",))
    assert settings.server.trusted_proxies == ("127.0.0.1/32", "10.0.0.0/8", "::1/128")
    for faulty, advice in (("[oidc]\nissuer = http://a.test", "HTTPS"), ("[server]\ntrusted_proxies = nginx", "IP")):
        with pytest.raises(UsageError, match=advice):
            load(tmp_path, faulty)
