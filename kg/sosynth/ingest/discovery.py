"""Which files an import covers, and which importer reads each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sosynth.errors import InputError, SosynthError
from sosynth.executor import Executor
from sosynth.plugin import Batch, Importer, ImportSettings, Problem, Source, registry


@dataclass
class DiscoveredFiles:
    importers: dict[str, Importer]
    sources: dict[str, list[Source]] = field(default_factory=dict)
    """By importer."""
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def discover(
    inputs: Iterable[Path | Source],
    format: str | type[Importer] | None,
    settings: ImportSettings,
    is_own_file: Callable[[Path], bool],
) -> DiscoveredFiles:
    """A file that the user named must be readable. In a folder, files that no importer knows are ignored.

    One person's own file never refuses the others: whatever is wrong with it, it is left out.
    """
    notes: list[str] = []
    if isinstance(format, type):
        found, format = [(format.__name__, format)], format.__name__
    elif format:
        found = [(format, registry.entry("importer", format).load())]
    else:
        found = list(registry.usable("importer", notes))
    # A mapping is the user's own word on what a table means, so it goes first.
    ordered = sorted(found, key=lambda each: (each[1].fallback, each[0] != "mapping"))
    result = DiscoveredFiles({name: importer() for name, importer in ordered}, notes=notes)
    unknown, sources = [], _sources(inputs)
    if settings.per_person:
        return _discover_each(sources, format, result, settings, is_own_file)
    for source, named in sources:
        if chosen := format if format and named else _recognise(source, result, settings, fallback=False):
            result.sources.setdefault(chosen, []).append(source)
        else:
            unknown.append((source, named))
    beside = replace(settings, has_other_formats=bool(result.sources))
    for source, named in unknown:
        chosen = _recognise(source, result, settings, fallback=True)
        if chosen and (named or not beside.has_other_formats or result.importers[chosen].supplements(source, beside)):
            result.sources.setdefault(chosen, []).append(source)
        elif named:
            raise _unknown(source, result, settings)
        else:
            result.ignored.append(source.name)
    return _with_some_file(result, settings)


def _discover_each(
    sources: list[tuple[Source, bool]],
    format: str | None,
    result: DiscoveredFiles,
    settings: ImportSettings,
    is_own_file: Callable[[Path], bool],
) -> DiscoveredFiles:
    """Each file by itself, and first by the importers that keep people apart."""
    suited = replace(result, importers={name: each for name, each in result.importers.items() if each.reads_per_person})

    def importer_for(source: Source, named: bool) -> str | None:
        chosen = format if named else None
        for among, fallback in ((suited, False), (suited, True), (result, False)):
            chosen = chosen or _recognise(source, among, settings, fallback)
        if chosen and chosen not in suited.importers:
            raise InputError(
                f"{source.name}: the {chosen} importer cannot read each person apart, as --epsilon needs. "
                "Homes and gait have no private release; give other data as a table, FHIR or OMOP"
            )
        if named and not chosen:
            raise _unknown(source, result, settings)
        return chosen

    for source, named in sources:
        try:
            chosen = importer_for(source, named)
        except SosynthError as error:
            if not is_own_file(source.path):
                raise
            chosen = None
            result.notes.append(str(error))
        if chosen:
            result.sources.setdefault(chosen, []).append(source)
        else:
            result.ignored.append(source.name)
    return _with_some_file(result, settings)


def _with_some_file(result: DiscoveredFiles, settings: ImportSettings) -> DiscoveredFiles:
    if not result.sources:
        largest = max(map(Path, result.ignored), key=lambda path: path.stat().st_size, default=None)
        if largest:
            raise _unknown(Source(largest), result, settings)
        raise InputError("there are no files to import; name a file, or a folder that holds some")
    return result


def batches(
    files: DiscoveredFiles, settings: ImportSettings, executor: Executor, is_own_file: Callable[[Path], bool]
) -> Iterator[Batch]:
    """What the files hold, in the same order whoever reads them."""
    for name, sources in files.sources.items():
        importer = files.importers[name]
        if settings.per_person:
            own = [source for source in sources if is_own_file(source.path)]
            if shared := [source for source in sources if not is_own_file(source.path)]:
                yield from _read(name, importer, settings, shared)
            for source in own:
                yield from _read_own_file(name, importer, settings, source)
            continue
        settings = replace(settings, has_other_formats=len(files.sources) > 1)
        if not (executor.scheduler and importer.independent_files):
            yield from _read(name, importer, settings, sources)
            continue
        # A worker has another working directory.
        mapping = settings.mapping.absolute() if isinstance(settings.mapping, Path) else settings.mapping
        job = partial(_read_whole, name, importer, replace(settings, mapping=mapping))
        absolute = [replace(each, path=each.path.absolute()) for each in sources]
        for source, read in zip(sources, executor.map(job, absolute), strict=True):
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


def _read_own_file(name: str, importer: Importer, settings: ImportSettings, source: Source) -> Iterator[Batch]:
    try:
        yield from _read(name, importer, settings, [source])
    except SosynthError as error:
        yield Batch(source, problems=[Problem(source.name, f"the rest of it is left out ({error})")])


def _read_whole(name: str, importer: Importer, settings: ImportSettings, source: Source) -> list[Batch]:
    return list(_read(name, importer, settings, [source]))


def _sources(inputs: Iterable[Path | Source]) -> list[tuple[Source, bool]]:
    """Each file once, with whether the user named it."""
    found: dict[Path, tuple[Source, bool]] = {}
    for given in inputs:
        if isinstance(given, Source):
            found[given.path] = (given, True)
        elif given.is_dir():
            for each in sorted(given.rglob("*")):
                # Hidden files include the workspace itself, and `~$` marks a spreadsheet's lock file.
                if each.is_file() and not any(part.startswith((".", "~$")) for part in each.relative_to(given).parts):
                    found.setdefault(each.resolve(), (Source(each), False))
        elif given.is_file():
            found[given.resolve()] = (Source(given), True)
        elif given.exists():
            raise InputError(f"{given}: not a regular file, and a file is read more than once; save it first")
        else:
            raise InputError(f"{given}: no such file or folder; check the path")
    return list(found.values())


def _recognise(source: Source, result: DiscoveredFiles, settings: ImportSettings, fallback: bool) -> str | None:
    if not source.head:
        return None
    for name, importer in result.importers.items():
        try:
            if importer.fallback == fallback and importer.recognises(source, settings):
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
