"""The page as headless Chromium lays it out."""

import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pytest

from sosynth.evaluation import Estimate, Finding, Metric
from sosynth.observations.frame import KINDS
from sosynth.report import Step

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
WIDTHS = (360, 1200)
# The report runs no script, so a page around it measures it.
PROBE = """<script>onload = async () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, box = each => each.getBoundingClientRect();
    const outside = (a, b) =>
      a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1;
    found[frame.name] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      verdicts: [...page.querySelectorAll(".decision, .chip")].filter(each => box(each).bottom < 800).length,
      cut: [...page.querySelectorAll("td, th")].filter(each => each.scrollWidth > each.clientWidth + 1
        || box(each).right > page.documentElement.clientWidth).length,
      plots: [...page.querySelectorAll(".plots svg")].map(each => box(each).width),
      clipped: [...page.querySelectorAll("svg text")]
        .filter(each => outside(box(each), box(each.ownerSVGElement))).map(each => each.textContent),
      active: page.querySelectorAll("script, [src], [href]:not([href^='#'], [href^='data:'])").length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    };
  }
  document.body.textContent = JSON.stringify(found);
}</script>"""


@pytest.fixture(scope="module")
def layouts(tmp_path_factory, recording, page):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    long = "A rather long name, as a user might declare it, that fits nowhere"
    details = {"labels": [long, "other"], "confusion": [[80, 10], [20, 70]], **dict.fromkeys("abcdefgh", 0.5)}
    metrics = [
        Metric(name, "utility", f"task: {long}", 0.799, 0.6, "task", details=details, verdict="pass")
        for name in ("tstr", "trtr")
    ]
    about = {"metrics": metrics, "lineage": [Step(long, {"hash": "d0" * 32, long: long})], "command": "x" * 300}
    wide = Estimate(-123_456.0, -200_000.0, 5.0)
    about["findings"] = [Finding(long, long * 3, "per min", wide, wide, "uncertain", True)]
    pages = {kind: escape(page(recording(kind).replace("Cook", long), **about)) for kind in KINDS}
    frames = (
        f'<iframe name="{kind} {width}" width="{width}" height="800" srcdoc="{html}"></iframe>'
        for kind, html in pages.items()
        for width in WIDTHS
    )
    folder = tmp_path_factory.mktemp("browser")
    (folder / "probe.html").write_text(f'<meta charset="utf-8">{PROBE}{"".join(frames)}', encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    run = subprocess.run([*command, (folder / "probe.html").as_uri()], capture_output=True, timeout=180, check=True)
    return json.loads(unescape(re.search(r"<body>(.*)</body>", run.stdout.decode(), re.DOTALL)[1]))


def test_every_kind_is_readable_on_a_phone_and_a_desktop_with_no_script_or_request(layouts):
    assert len(layouts) == len(KINDS) * len(WIDTHS)
    for name, layout in layouts.items():
        assert min(layout.pop("plots")) > 200, name
        assert layout == {"overflow": 0, "verdicts": 4, "cut": 0, "clipped": [], "active": 0, "requests": 0}, name
