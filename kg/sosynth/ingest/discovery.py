"""Which files an import covers, and which importer reads each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sosynth.errors import InputError, SosynthError
from sosynth.executor import Executor
from sosynth.plugin import Batch, Importer, ImportSettings, Source, registry


@dataclass
class DiscoveredFiles:
    importers: dict[str, Importer]
    sources: dict[str, list[Source]] = field(default_factory=dict)
    """By importer."""
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def discover(paths: Iterable[Path], format: str | None, settings: ImportSettings) -> DiscoveredFiles:
    """A file that the user named must be readable. In a folder, files that no importer knows are ignored."""
    notes: list[str] = []
    found = [(format, registry.entry("importer", format).load())] if format else registry.usable("importer", notes)
    # A mapping is the user's own word on what a table means, so it goes first.
    ordered = sorted(found, key=lambda each: each[0] != "mapping")
    result = DiscoveredFiles({name: importer() for name, importer in ordered}, notes=notes)
    for path, named in _files(paths).items():
        source = Source(path)
        chosen = format if format and named else _recognise(source, result, settings)
        if chosen:
            result.sources.setdefault(chosen, []).append(source)
        elif named:
            raise _unknown(source, result, settings)
        else:
            result.ignored.append(source.name)
    if not result.sources:
        largest = max(map(Path, result.ignored), key=lambda path: path.stat().st_size, default=None)
        if largest:
            raise _unknown(Source(largest), result, settings)
        raise InputError("there are no files to import; name a file, or a folder that holds some")
    return result


def batches(files: DiscoveredFiles, settings: ImportSettings, executor: Executor) -> Iterator[Batch]:
    """What the files hold, in the same order whoever reads them."""
    for name, sources in files.sources.items():
        importer = files.importers[name]
        if not (executor.scheduler and importer.independent_files):
            yield from _read(name, importer, settings, sources)
            continue
        # A worker has another working directory.
        job = partial(
            _read_whole, name, importer, replace(settings, mapping=settings.mapping and settings.mapping.absolute())
        )
        for source, read in zip(
            sources, executor.map(job, [Source(each.path.absolute()) for each in sources]), strict=True
        ):
            yield from (replace(batch, source=source) for batch in read)


def _read(name: str, importer: Importer, settings: ImportSettings, sources: list[Source]) -> Iterator[Batch]:
    try:
        yield from importer.read(sources, settings)
    except SosynthError:
        raise
    except Exception as error:
        raise registry.PluginError(
            f"{', '.join(each.name for each in sources[:3])}: the importer {name} failed "
            f"({type(error).__name__}: {error}); check that the file is whole and in that format"
        ) from error


def _read_whole(name: str, importer: Importer, settings: ImportSettings, source: Source) -> list[Batch]:
    return list(_read(name, importer, settings, [source]))


def _files(paths: Iterable[Path]) -> dict[Path, bool]:
    """Each file once, with whether the user named it."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if path.is_dir():
            for each in sorted(path.rglob("*")):
                # Hidden files include the workspace itself, and `~$` marks a spreadsheet's lock file.
                if each.is_file() and not any(part.startswith((".", "~$")) for part in each.relative_to(path).parts):
                    found.setdefault(each.resolve(), (each, False))
        elif path.is_file():
            found[path.resolve()] = (path, True)
        elif path.exists():
            raise InputError(f"{path}: not a regular file, and a file is read more than once; save it first")
        else:
            raise InputError(f"{path}: no such file or folder; check the path")
    return dict(found.values())


def _recognise(source: Source, result: DiscoveredFiles, settings: ImportSettings) -> str | None:
    if not source.head:
        return None
    for name, importer in result.importers.items():
        try:
            if importer.recognises(source, settings):
                return name
        except SosynthError:
            raise
        except Exception as error:
            result.notes.append(f"the importer {name} failed on {source.name} ({type(error).__name__}: {error})")
    return None


def _unknown(source: Source, result: DiscoveredFiles, settings: ImportSettings) -> InputError:
    if not source.head.strip():
        return InputError(f"{source.name}: the file is empty; export it again")
    advice = next(filter(None, (each.advice(source, settings) for each in result.importers.values())), None)
    remedy = advice or f"The formats are {', '.join(result.importers)}; if it is one of them, name it with --format."
    return InputError("\n".join([f"{source.name}: not in a format that sosynth knows.", remedy, *result.notes]))
