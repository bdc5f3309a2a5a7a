"""The web page on each make of server. It lies here to share the servers that are slow to start."""

import threading

import pytest
from playwright.sync_api import expect

from sosynth import Workspace, simulation
from support.browser import open_page, open_view, run_query
from support.servers import proxy


@pytest.mark.parametrize("server", ["fuseki", "virtuoso"], indirect=True)
def test_every_view_works_and_the_report_stays_in_the_workspace(server, client, page):
    workspace, rows = client("mine"), simulation.simulate("daily", 6, 4).query("property == 'steps'")
    workspace.import_files(rows, "real")
    workspace.import_files(rows.assign(value=rows["value"] + 1), "made", origin="synthetic")
    workspace.evaluate("made", against="real")
    assert len(list(workspace.path.glob("reports/*/*.gz"))) == 1
    assert server.ask("SELECT ?o { GRAPH ?g { ?s ?p ?o } FILTER CONTAINS(STR(?o), 'DOCTYPE') }") == []

    with workspace.serve() as web:
        open_page(page, web)
        expect(page.locator(".lead")).to_contain_text(server.endpoint)
        expect(page.locator(".sample")).to_contain_text("Do not share")
        open_view(page, "Lineage")
        expect(page.locator(".card strong")).to_have_text(["real", "made"])
        open_view(page, "Query")
        expect(page.locator("#drawing [aria-label=bar] rect")).to_have_count(2)
        page.select_option("[name=dataset]", "real")
        expect(page.locator("#drawing [aria-label=bar] rect")).to_have_count(1)
        run_query(page, "SELECT (SUM(?value) AS ?steps) {\n#include observation\n}")
        expect(page.locator("#rows td")).to_have_text([f"{rows['value'].sum():.0f}"])
        run_query(page, "SELECT * {\n#include observation\nFILTR (true) }")
        expect(page.locator(".cm-lintRange-error")).to_have_text("FILTR")

        workspace.import_files(rows.assign(subject=rows["subject"] + "b"), "real", append=True)
        open_view(page, "Reports")
        page.get_by_role("link", name="made").click()
        expect(page.locator(".notice")).to_have_text(
            "Report out of date: the data set real has changed. It is shown as it was recorded."
        )
        expect(page.frame_locator("iframe").locator("h1")).to_have_text("Do not share")
        workspace.forget("P01", dataset="real")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("no such evaluation")
    assert list(workspace.path.glob("reports/*/*.gz")) == []


@pytest.mark.parametrize("server", ["oxigraph"], indirect=True)
def test_a_query_stops_at_its_limit_when_the_server_hangs(server, client, page, tidy, tmp_path):
    client("mine").import_files(tidy("P1,heart-rate,2024-01-01T08:00:00,,60"), "real")
    hangs_on, released = [], threading.Event()

    def meddle(request, forward):
        if any(each in request.content for each in hangs_on):
            return released.wait(120) and None
        return forward()

    with proxy(server, meddle) as url, Workspace(tmp_path / "mine", endpoint=url).serve(time_limit=2) as web:
        try:
            open_page(page, web, "Query")
            for word, message in ((b"needle", "stopped after 2 seconds"), (b"", "did not answer within 2 seconds")):
                hangs_on.append(word)
                run_query(page, "ASK { ?needle ?p ?o }")
                expect(page.get_by_role("alert")).to_contain_text(message)
        finally:
            released.set()
