"""Steps on the web page, in Chromium."""

from playwright.sync_api import expect


def open_page(page, server, view="Data sets"):
    page.goto(f"{server.address}#token={server.token}")
    open_view(page, view)


def open_view(page, name):
    page.locator("header").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)


def run_query(page, query):
    editor = page.get_by_role("textbox", name="SPARQL")
    editor.press("Control+a")
    page.keyboard.insert_text(query)
    editor.press("Control+Enter")
