"""The page in headless Chromium."""

import csv

from playwright.sync_api import expect

from sosynth.sparql import library
from support.browser import open_page, open_view, run_query


def test_it_takes_the_printed_link_as_the_token_and_opens_in_a_new_tab(page, server):
    page.goto(server.address)
    page.fill("input", "wrong")
    page.press("input", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's")
    page.fill("input", f" {server.address}#token={server.token}")
    page.press("input", "Enter")
    expect(page.locator("h1")).to_have_text("Data sets")
    tab = page.context.new_page()
    tab.goto(f"{server.address}#lineage")
    expect(tab).to_have_title("Lineage · workspace · sosynth")


def test_every_view_shows_users_text_as_text_and_fits_a_phone(page, server, markup):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{server.address}#token={server.token}")
    expect(page.locator("header #workspace")).to_have_text("workspace")
    assert page.url == server.address
    views = {"Lineage": markup, "Ontology": markup, "Query": "steps · day", "Reports": "study", "Data sets": "cohort"}
    for name, words in views.items():
        open_view(page, name)
        expect(page.locator("main")).to_contain_text(words)
        assert page.evaluate("[document.documentElement.scrollWidth, document.images.length]") == [360, 0], name

    assert page.inner_text(".sample").startswith("Do not share")
    page.locator(".verdicts .badge").last.click()
    report = page.frame_locator("iframe")
    expect(report.locator(".decision").first).to_have_css("border-left-width", "6px")
    expect(report.locator("#privacy")).to_be_in_viewport()

    open_view(page, "Ontology")
    searches = {
        "8867-4": ["heart-rate"],
        "blood pressure": ["diastolic-pressure", "systolic-pressure"],
        "pulse": ["heart-rate", "oxygen-saturation", "resting-heart-rate"],
        "resting_heart_rate": ["resting-heart-rate"],
        "RestingHeartRate": ["resting-heart-rate"],
    }
    for words, names in searches.items():
        page.fill("input", words)
        found = page.locator("details").first.locator("tbody th code:visible")
        expect(found).to_have_text([f"prop:{name}" for name in names])


def test_queries_and_filters_outlive_a_reload_going_back_and_a_named_query(page, server):
    open_page(page, server)
    page.get_by_role("link", name="study", exact=True).click()
    expect(page.locator("#rows td:nth-child(5)")).to_have_text(["study"] * 8)
    expect(page.locator("#drawing figure svg")).to_have_count(8)
    assert page.locator("[name=choice] option").count() == len(library.shipped("reports"))

    editor, mine = page.get_by_role("textbox", name="SPARQL"), "ASK { ?my ?own ?words }"
    run_query(page, mine)
    page.select_option("[name=dataset]", "")
    page.select_option("[name=origin]", "synthetic")
    page.reload()
    expect(editor).to_have_text(mine)
    open_view(page, "Lineage")
    page.go_back()
    expect(editor).to_have_text(mine)
    assert [page.input_value(f"[name={name}]") for name in ("origin", "dataset")] == ["synthetic", ""]

    page.select_option("[name=choice]", "activity-level")
    expect(page.locator("#drawing .legend span")).to_have_text(["sample"])
    page.select_option("[name=origin]", "")
    expect(page.locator("#drawing")).to_contain_text("The mean of ?steps by ?date, in days since each one's first.")
    expect(page.locator("#drawing [aria-label=line] path")).to_have_count(2)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#rows small")).to_contain_text("13 to 24")
    page.select_option("[name=choice]", "Draft 1")
    expect(editor).to_have_text(mine)


def test_results_are_weighted_saved_as_shown_and_wrong_words_are_marked(page, server, markup):
    open_page(page, server, "Query")
    rows = f'("{markup}" 2 1) ("=1+1" 1 9) ("=1+1" 11 1)'
    run_query(page, f"SELECT ?name ?mean ?observations {{ VALUES (?name ?mean ?observations) {{ {rows} }} }}")
    expect(page.locator("#rows td").first).to_have_text(markup)
    expect(page.locator("#drawing [aria-label=text] text")).to_have_text(["2", "2"])
    expect(page.locator("#drawing")).to_contain_text("weighted by ?observations")
    page.select_option("[name=weight]", "")
    expect(page.locator("#drawing [aria-label=text] text")).to_have_text(["2", "6"])

    run_query(page, "SELECT ('copies' AS ?name) (0 AS ?value) {}")
    expect(page.locator("#rows td")).to_have_text(["copies", "0"])
    expect(page.locator("#drawing [aria-label=bar] rect")).to_have_attribute("width", "0")

    run_query(page, "SELECT ?o ('=1+1' AS ?text) { ?o a sosa:Observation } ORDER BY RAND() LIMIT 9")
    expect(page.locator("#rows tbody tr")).to_have_count(9)
    shown = page.locator("#rows td:first-child").all_inner_texts()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save all as CSV").click()
    saved = list(csv.reader(download.value.path().read_text().splitlines()))[1:]
    assert [[iri[-20:], text] for iri, text in saved] == [[iri[-20:], "'=1+1"] for iri in shown]
    assert len(set(shown)) == 9

    run_query(page, "SELECT * {  # 😀\n  #include observation\n" + "\n" * 60 + "  FILTR (true) }" + "\n" * 60)
    expect(page.get_by_role("alert")).to_contain_text("line 63, column 3: FILTR is not a SPARQL word")
    expect(page.locator(".cm-lintRange-error")).to_have_text("FILTR")
    expect(page.locator(".cm-lintRange-error")).to_be_in_viewport()
    run_query(page, "SELECT ?subjct { ?subject a sosa:Sensor }")
    expect(page.locator(".cm-lintRange-warning")).to_have_text("?subjct")
    run_query(page, "DROP ALL")
    expect(page.get_by_role("alert")).to_contain_text("cannot change data")


def test_a_slow_query_says_so_and_can_be_cancelled(page, server):
    """No SQL covers a negated property set."""
    open_page(page, server, "Query")
    run_query(page, "ASK { ?a !a ?c . ?d ?e ?f . ?g ?h ?i FILTER (CONCAT(STR(?c), STR(?f), STR(?i)) = 'x') }")
    expect(page.locator("#notices")).to_contain_text("which is slower")
    expect(page.locator("#status")).to_have_text("Running…")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("Cancelled.")
    run_query(page, "SELECT (1 AS ?one) {}")
    expect(page.locator("#status")).to_contain_text("1 row in")
