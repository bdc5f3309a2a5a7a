"""Rebuilds the web page's third-party bundles and their licence file. Needs Node.js and npm.

python3 tools/vendor.py
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

OUT = Path(__file__).resolve().parents[1] / "kg/sosynth/web/static/vendor"
ESBUILD = "esbuild@0.28.2"
BUNDLES = {
    "codemirror.js": {
        "@codemirror/autocomplete@6.20.4": "autocompletion",
        "@codemirror/commands@6.11.2": "defaultKeymap, history, historyKeymap",
        "@codemirror/language@6.13.1": "StreamLanguage, bracketMatching, syntaxHighlighting",
        "@codemirror/legacy-modes@6.5.5/mode/sparql": "sparql",
        "@codemirror/lint@6.9.8": "setDiagnostics",
        "@codemirror/state@6.7.6": "EditorState",
        "@codemirror/view@6.44.5": "EditorView, highlightSpecialChars, keymap, lineNumbers",
        "@lezer/highlight@1.2.5": "classHighlighter",
    },
    "plot.js": {"@observablehq/plot@0.6.19": "barX, dot, lineY, plot, text"},
}
"""For each bundle: the modules as PACKAGE@VERSION/PATH, and the names that the page takes from each."""


def split(module: str) -> tuple[str, str]:
    """What to install, and what to import."""
    package, _, rest = module.rpartition("@")
    version, slash, path = rest.partition("/")
    return f"{package}@{version}", package + slash + path


def bundle(folder: Path, name: str, modules: dict[str, str]) -> set[Path]:
    """Writes one bundle, and returns the packages that have code in it."""
    exports = [f'export {{ {names} }} from "{split(module)[1]}";' for module, names in modules.items()]
    (folder / name).write_text("\n".join(exports))
    options = ["--bundle", "--minify", "--format=esm", "--legal-comments=none", "--metafile=inputs.json"]
    banner = "--banner:js=// Built by tools/vendor.py. LICENSES.md has the packages, versions and licences."
    subprocess.run([tool("npx"), "esbuild", name, *options, banner, f"--outfile={OUT / name}"], cwd=folder, check=True)
    [output] = json.loads((folder / "inputs.json").read_text())["outputs"].values()
    sources = [folder / path for path, share in output["inputs"].items() if share["bytesInOutput"] and path != name]
    return {next(each for each in source.parents if any(each.glob("LICENSE*"))) for source in sources}


def licence(package: Path) -> str:
    about = json.loads((package / "package.json").read_text("utf-8"))
    text = min(package.glob("LICENSE*")).read_text("utf-8").strip()
    return f"## {about['name']} {about['version']} ({about['license']})\n\n{text}\n"


def tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise SystemExit(f"error: {name} is not on PATH; install Node.js")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "package.json").write_text("{}")
        pinned = [ESBUILD, *(split(module)[0] for modules in BUNDLES.values() for module in modules)]
        options = ["--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([tool("npm"), "install", *options, *pinned], cwd=folder, check=True)
        packages = {package for name, modules in BUNDLES.items() for package in bundle(folder, name, modules)}
        (OUT / "LICENSES.md").write_text("\n".join(map(licence, sorted(packages))), "utf-8")


if __name__ == "__main__":
    main()
