"""The page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from sosynth.sparql import library


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a breach of the security policy or a request to anywhere else."""
    page, faults, requests = browser.new_page(), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "status of 40" in message.text or faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    yield page
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(server.address) or server.token in url] == []


def open_view(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)


def run(page, query):
    page.fill("textarea", query)
    page.press("textarea", "Control+Enter")


def test_the_page_asks_for_the_token(page, server):
    page.goto(server.address)
    page.fill("input", "wrong")
    page.press("input", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's")
    page.fill("input", server.token)
    page.press("input", "Enter")
    expect(page.locator("h1")).to_have_text("Data sets")


def test_every_view_shows_its_facts_as_text_and_fits_a_phone(page, server, study, markup):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.address}#token={server.token}")
    expect(page.locator("tbody tr").first).to_contain_text(f"study real daily {study.datasets()[0]['observations']}")
    assert page.url == server.address
    facts = {
        "Lineage": markup[:20],
        "Ontology": markup,
        "Query": "steps · day",
        "Data sets": "cohort",
        "Reports": "study",
    }
    for name, words in facts.items():
        open_view(page, name)
        expect(page.locator("main")).to_contain_text(words)
        assert page.evaluate("[document.documentElement.scrollWidth, document.images.length]") == [360, 0], name
    page.get_by_role("link", name="sample").click()
    expect(page.frame_locator("iframe").locator(".decision").first).to_have_css("border-left-width", "6px")
    open_view(page, "Ontology")
    page.fill("input", "8867-4")
    expect(page.locator("tbody th:visible")).to_have_text(["prop:heart-rate"])


def test_the_editor_runs_named_and_own_queries_into_a_table_and_a_chart(page, server, markup):
    page.goto(f"{server.address}#token={server.token}")
    page.get_by_role("link", name="study").click()
    expect(page.locator("#rows td:nth-child(5)")).to_have_text(["study"] * 8)
    expect(page.locator("#drawing .panels > svg")).to_have_count(8)
    assert page.locator("[name=named] option").count() == len(library.shipped("reports")) + 1

    page.select_option("[name=dataset]", "")
    page.select_option("[name=named]", "activity-level")
    expect(page.locator("#drawing")).to_contain_text("The mean of ?steps by ?date, in days since each one's first.")
    expect(page.locator("#drawing polyline")).to_have_count(2)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#rows small")).to_have_text("16 to 30")
    page.select_option("[name=origin]", "synthetic")
    expect(page.locator("#drawing .key span")).to_have_text(["sample"])

    run(page, f'SELECT ?name ?n {{ VALUES (?name ?n) {{ ("{markup}" 2) ("=1+1" 1) ("=1+1" 7) }} }}')
    expect(page.locator("#rows td").first).to_have_text(markup)
    short, long = sorted(float(bar.get_attribute("width")) for bar in page.locator("#drawing .lone rect").all())
    assert long == pytest.approx(2 * short, abs=0.5)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save all as CSV").click()
    assert saved.value.path().read_text().endswith("'=1+1,1\n'=1+1,7\n")

    run(page, "SELECT * {\n  ?s ?p }")
    expect(page.get_by_role("alert")).to_contain_text("line 2, column")
    assert page.locator("textarea").evaluate("editor => editor.selectionStart") > len("SELECT * {\n  ?s")
    run(page, "DROP ALL")
    expect(page.get_by_role("alert")).to_contain_text("cannot change data")
    open_view(page, "Lineage")
    open_view(page, "Query")
    expect(page.locator("textarea")).to_have_value("DROP ALL")
