"""The search page in a real browser."""

import pytest
from selenium.webdriver import Keys

from tests.support.driving import wait_for


@pytest.fixture(autouse=True)
def pages(silk):
    silk.index(
        {f"http://a.test/{n}/{'long' * 40}": (f"Wolves {n}", f"The grey wolf howls {n} times") for n in range(12)}
    )
    silk.index({"http://b.test/": ("<b>Волки</b>", "Серый волк, или wolf, воет на луну и не спит")})


def test_a_search_by_keyboard_alone(chromium, web):
    chromium.get(web.base)
    chromium.switch_to.active_element.send_keys("grey wo")
    wait_for(lambda: chromium.texts("[role=option]")[:1] == ["grey wolf"])
    assert chromium.faults() == []
    chromium.switch_to.active_element.send_keys(Keys.DOWN, Keys.ENTER)
    wait_for(lambda: len(chromium.all(".results li")) == 10 and chromium.all("[role=combobox]"))
    assert chromium.current_url.endswith("?q=grey+wolf")
    chromium.one("body").send_keys("/")
    for _ in range(2):
        chromium.switch_to.active_element.send_keys(Keys.DOWN)
    assert chromium.switch_to.active_element == chromium.all(".results h2 a")[1]


def test_filters_and_corrections_work_without_javascript(chromium, web):
    chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    chromium.get(web.base)
    chromium.one("[name=q]").send_keys("wolff", Keys.ENTER)
    wait_for(lambda: chromium.all(".results"))
    assert "Showing results for wolf" in chromium.one("main").text
    chromium.one("summary").click()
    assert [text.split() for text in chromium.texts("details[open] a")] == [["a.test", "12"], ["b.test", "1"]]
    chromium.follow("b.test")
    assert chromium.texts(".results h2") == ["<b>Волки</b>"]
    chromium.follow("Remove")
    assert len(chromium.all(".results li")) == 10


def test_every_state_is_accessible_on_a_phone_and_in_the_dark(chromium, web):
    for look in ({}, {"width": 340, "dark": True}):
        chromium.emulate(**look)
        for query in ("", "?q=wolff&site=a.test", "?q=wolf&page=2", "?q=absent", "?q=x&rank=best"):
            chromium.get(web.base + query)
            assert chromium.faults() == [], (look, query)


def test_one_line_puts_the_box_on_another_site(chromium, web, silk, serve):
    site = serve({"/": f'<!doctype html><body><script src="{web.base}static/embed.js"></script>'})
    silk.set("server", allowed_origins=(site.origin,))
    chromium.get(site.url())
    box = wait_for(lambda: chromium.all(".silkline"))[0].shadow_root
    box.find_element("css selector", "input").send_keys("вол")
    assert "<b>Волки</b>" in wait_for(lambda: box.find_elements("css selector", "[role=option]"))[0].text
    box.find_element("css selector", "input").send_keys("к", Keys.ENTER)
    assert wait_for(lambda: chromium.texts(".results h2")) == ["<b>Волки</b>"]
