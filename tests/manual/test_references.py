"""What the manual names exists, and what exists is in the manual."""

import importlib
import re

import pytest
import typer.main
from manual.pages import PAGES, SHELL, blocks_of, prose_of, text_of
from manual.shell import sosynth

from sosynth import Workspace, simulation
from sosynth.cli.app import app
from sosynth.plugin import registry
from sosynth.sparql import library
from support import ROOT

FLAG = r"(?<![\w-])--[a-z][a-z-]*"
OF_OTHER_PROGRAMS = {"--editable", "--timeout-s"}


@pytest.fixture(scope="module")
def flags():
    """Of each command."""
    sosynth("--help")
    commands = typer.main.get_command(app).commands
    return {name: {"--help", *(flag for each in own.params for flag in each.opts)} for name, own in commands.items()}


def _anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(path))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in _anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_commands_scripts_and_flags_exist(page, flags):
    typed = [each.words for block in blocks_of(page) if block.language in SHELL for each in block.commands()]
    quoted = [each.split() for each in re.findall(r"`([^`]+)`", prose_of(page))]
    scripts = "".join(each.read_text() for folder in ("benchmarks", "tools") for each in (ROOT / folder).glob("*.py"))
    for words in typed + quoted:
        match words:
            case ["sosynth", name, *_] if name.islower() and not name.startswith("-"):
                assert name in flags, words
                known = flags[name]
            case ["python" | "python3", script, *_] if script.endswith(".py"):
                known = re.findall(FLAG, (ROOT / script).read_text())
            case [name, *_] if name in flags and name != "export":
                known = flags[name]
            case [first, *_] if re.fullmatch(FLAG, first):
                known = OF_OTHER_PROGRAMS.union(re.findall(FLAG, scripts), *flags.values())
            case _:
                continue
        assert {each for each in words if re.fullmatch(FLAG, each)} <= set(known), words


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_every_command_is_listed_with_its_method(flags):
    rows = dict(re.findall(r"(?m)^\| `sosynth (\w+).* \| (.*) \|$", text_of("docs/commands.md")))
    assert rows.keys() == flags.keys()
    methods = set(re.findall(r"`(\w+)`", " ".join(rows.values())))
    assert methods == {name for name in vars(Workspace) if not name.startswith("_")}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("queries", library.questions("reports")),
        ("queries", library.questions("views")),
        ("generating", [each.name for each in registry.entries("generator")]),
        ("limits", [each.name for each in registry.entries("generator")]),
        ("commands", [each.name for each in registry.entries("exporter")]),
        ("commands", simulation.STUDIES),
    ],
)
def test_every_query_and_plugin_is_listed(page, names):
    assert [name for name in names if f"`{name}`" not in text_of(f"docs/{page}.md")] == []


def test_the_figure_of_every_limit_is_on_the_page():
    """A constant named MAX_... is a limit, unless it only chooses a method or the page spells it otherwise."""
    others = {"shapes.MAX_DEPTH", "recording.MAX_GAP_SECONDS", "seeds.MAX_SEED"}
    units = {"": 1, " million": 10**6, " MiB": 2**20, " GiB": 2**30, " days": 86_400}
    found = re.findall(rf"(\d[\d,]*(?:\.\d+)?)({'|'.join(sorted(units, reverse=True))})", text_of("docs/limits.md"))
    stated = {float(number.replace(",", "")) * units[unit] for number, unit in found}
    limits = {}
    for root in (ROOT / "kg", ROOT / "plugins"):
        for path in root.rglob("*.py"):
            for name in re.findall(r"(?m)^(MAX_\w+) = ", path.read_text("utf-8")):
                module = importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
                limits[f"{path.stem}.{name}"] = getattr(module, name)
    assert len(limits) > 20
    assert {name: value for name, value in limits.items() if value not in stated and name not in others} == {}
