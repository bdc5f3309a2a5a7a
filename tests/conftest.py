import csv
import gc
import itertools
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

# Tests run in parallel processes, where each library's own threads only get in the way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A developer's own workspace, server and credentials stay out of the tests.
for name in {each for each in os.environ if each.startswith("SOSYNTH_")} - {
    "SOSYNTH_TEST_SERVERS",
    "SOSYNTH_SERVERS_HOME",
}:
    del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Or a tenth of the time goes to searching the loaded libraries for garbage."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def workspace(tmp_path):
    from sosynth import Workspace

    return Workspace(tmp_path / "workspace")


@pytest.fixture
def tidy(tmp_path):
    """Writes a tidy file from lines of `subject,property,time,end,value,...`."""
    numbers = itertools.count()

    def write(*lines, name=None, columns="subject,property,time,end,value,unit,sensor,label,episode"):
        path = tmp_path / (name or f"tidy-{next(numbers)}.csv")
        padded = [line + "," * max(0, columns.count(",") - len(next(csv.reader([line]))) + 1) for line in lines]
        path.write_text("\n".join([columns, *padded]) + "\n", "utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the security policy or a request to anywhere else."""
    context, faults, requests = browser.new_context(), [], []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("console", lambda message: "with a status of" in message.text or faults.append(message.text))
    context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    yield context.new_page()
    context.close()
    assert faults == []
    assert [url for url in requests if not url.startswith("http://127.0.0.1:") or "token=" in url] == []
