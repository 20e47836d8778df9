"""A lost or damaged index, and backups."""

import io
from dataclasses import replace

import pytest

from silkline import SilklineError
from silkline.config.schema import OpenSearchSettings
from silkline.engine import maintenance, pages
from tests.support.cluster_cases import ANIMALS, try_again
from tests.support.driving import Driver
from tests.support.opensearch import ask

pytestmark = pytest.mark.xdist_group("opensearch")


@pytest.mark.parametrize("change", [{"a": ("Fox", "the white fox")}, {"a": None}], ids=["a page", "a removal"])
def test_a_lost_index_is_named_and_the_next_change_sends_it_all_again(silk, opensearch, web, held, change):
    silk.index(ANIMALS)
    ask(opensearch, "DELETE", *held())
    assert web.get("api/search?q=owl").status_code == 503
    with pytest.raises(SilklineError, match="`silkline reindex` builds it again"):
        silk.engine.search("wolf")
    assert maintenance.check(silk.installation).problems == ["default: its index is missing from OpenSearch"]
    silk.index(change)
    assert (sorted(silk.urls("grey")), *held().values()) == (["b", "c"], 2 + bool(change["a"]))
    assert maintenance.check(silk.installation).ok


def test_check_finds_what_differs_in_the_cluster_and_repairs_it(silk, opensearch, held):
    silk.index(ANIMALS)
    index = silk.engine.status().opensearch.index
    ((page_id,),) = silk.sql("SELECT id FROM pages WHERE url = 'b'")
    ask(opensearch, "POST", f"{index}/_delete_by_query?refresh=true", {"query": {"term": {"page": page_id}}})
    ask(opensearch, "PUT", f"{index}/_doc/stray?refresh=true", {"key": 1, "page": 0})
    silk.sql("UPDATE cluster_pages SET words = 'junk' WHERE page_id = %s", page_id - 1)
    problems = " ".join(maintenance.check(silk.installation).problems)
    assert f"page {page_id} is missing from OpenSearch" in problems and "page 0 is in OpenSearch but is not" in problems
    assert f"the indexed words of page {page_id - 1} are damaged" in problems
    maintenance.repair(silk.installation, "default")
    silk.catch_up()
    assert (maintenance.check(silk.installation).ok, len(silk.urls("the")), *held().values()) == (True, 3, 3)


def restored_copy(silk, database, **settings):
    file = io.BytesIO()
    maintenance.back_up(silk.installation, file.write)
    copy = Driver(replace(silk.installation.settings, database=database, **settings))
    maintenance.restore(copy.installation, io.BytesIO(file.getvalue()))
    return copy


def test_a_restored_copy_gets_indexes_of_its_own(silk, new_database, held):
    silk.index(ANIMALS)
    silk.index({"a": ("", "gone")}, "emptied")
    silk.index({"a": None}, "emptied")
    original, copy = held(), restored_copy(silk, new_database())
    with copy.engine:
        assert sorted(copy.urls("grey")) == ["b", "c"]
        assert copy.urls("gone", project="emptied") == []
        copy.index({"b": None, "d": ("", "grey seal")})
        assert (sorted(copy.urls("grey")), sorted(silk.urls("grey"))) == (["c", "d"], ["b", "c"])
        assert original.items() < held().items()
        silk.engine.delete_project("default")
        assert (sorted(copy.urls("grey")), maintenance.check(copy.installation).ok) == (["c", "d"], True)


def test_a_backup_opens_where_there_is_no_cluster(silk, new_database, held):
    silk.index(ANIMALS)
    search = replace(silk.installation.settings.search, backend="embedded")
    copy = restored_copy(silk, new_database(), search=search, opensearch=OpenSearchSettings())
    with copy.engine:
        with pytest.raises(SilklineError, match="move it to the embedded index with `silkline reindex`"):
            copy.urls("grey")
        pages.reindex(copy.installation, "default")
        copy.catch_up()
        try_again(copy)
        assert (sorted(copy.urls("grey")), pages.backlog(copy.installation, "default")) == (["b", "c"], 0)
    assert list(held().values()) == [3]
