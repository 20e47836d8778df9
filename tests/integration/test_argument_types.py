import inspect
import math

import numpy as np
import pytest

from silkline import Engine, SilklineError, UsageError

METHODS = {name: method for name, method in vars(Engine).items() if not name.startswith("_")}


def refusal(method, *args, **keywords):
    with pytest.raises(UsageError) as caught:
        method(*args, **keywords)
    assert isinstance(caught.value, TypeError)
    return str(caught.value)


def test_every_method_names_an_argument_of_the_wrong_type(silk):
    assert refusal(Engine, 5).startswith("config ")
    for name in METHODS:
        method = getattr(silk.engine, name)
        parameters = inspect.signature(method).parameters.values()
        needed = {own.name: "x" for own in parameters if own.default is own.empty and "VAR" not in own.kind.name}
        for own in parameters:
            if own.kind is own.VAR_POSITIONAL:
                assert refusal(method, object()).startswith(f"{own.name} "), name
            elif own.kind is not own.VAR_KEYWORD and own.annotation not in (bool, bool | None):
                assert refusal(method, **needed | {own.name: object()}).startswith(f"{own.name} "), name


def test_a_value_that_might_have_worked_is_blamed_when_it_does_not(silk):
    silk.index({"a": ("", "wolf")})
    for keyword, value in (("limit", "5"), ("limit", 0.5), ("offset", None), ("match", None), ("project", None)):
        assert keyword in refusal(silk.engine.search, "wolf", **{keyword: value})
    for keyword, value in (("depth", "3"), ("delay", "1"), ("include", 5), ("owner", 5), ("published", object())):
        assert keyword in refusal(silk.engine.create_project, "study", **{keyword: value})
    assert "urls" in refusal(silk.engine.crawl, iter([5]))
    assert "secret" not in refusal(silk.engine.crawl, "http://127.0.0.1:9/", auth=("ann", "secret"))


def test_other_errors_stay_as_they_are(silk):
    for keywords in ({"project": "absent"}, {"rank": "best"}):
        with pytest.raises(SilklineError) as caught:
            silk.engine.search("wolf", facets=1, **keywords)
        assert not isinstance(caught.value, TypeError)


def test_what_works_is_accepted(silk, serve, tmp_path):
    site, engine = serve({"/": "wolf"}), silk.engine
    engine.crawl(iter([site.url()]), depth=math.inf, delay=0, drop=["nav"], headers={"X-A": 1}, cookies=[], detach=1)
    silk.index({"a": ("", "wolf")})
    assert engine.search("wolf", project={"default"}, limit=np.int64(1), facets=1, rank="", site=False).total == 1
    (tmp_path / "urls.txt").write_text(f"{site.url()}\nnot a url\n")
    with pytest.warns(UserWarning, match="urls.txt") as caught:
        made = engine.create_project("study", urls=None, files=tmp_path.glob("*.txt"), depth="", include="*", top=None)
    assert (made.source_count, caught[0].filename) == (1, __file__)
