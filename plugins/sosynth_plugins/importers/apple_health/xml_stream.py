"""Streams the elements of an export, whose XML is often not well formed.

The parser is never shown the DTD, which several versions of iOS get wrong. So no entity can be declared, let alone
expanded or fetched.
"""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO
from xml.parsers import expat

from sosynth.plugin import InputError, Source, unpacked_limit

MAX_DEPTH = 32
MAX_TAG = 8 * 2**20
MAX_MEMBERS = 1000
"""How many of an archive's XML files are looked at."""
CHUNK = 2**20
PROLOG = 2**16

Visitor = Callable[[str, dict[str, str], int, int], None]
"""Takes an element's name, attributes, depth and line. The root's children have depth 2."""

_ROOT = re.compile(rb"<HealthData[\s>/]")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_CONTROL_REFERENCE = re.compile(rb"&#(0*([0-8]|1[124-9]|2\d|3[01])|x0*([0-8bcefBCEF]|1[0-9a-fA-F]));")
_START_TWICE = re.compile(rb'(<WorkoutStatistics [^<>]{0,200}? startDate="[^"<]*" )startDate=')
"""iOS 16 gives these elements a second startDate in place of endDate."""
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def is_export(source: Source) -> bool:
    if not _is_zip(source):
        return _is_xml_export(source.head)
    try:
        with zipfile.ZipFile(source.path) as archive:
            return bool(_exports_in(archive))
    except _ZIP_ERRORS:
        return b"apple_health_export/" in source.head


def pieces(source: Source) -> Iterator[bytes]:
    """The XML as it is parsed, in pieces that end before a tag."""
    with _open_xml(source) as stream:
        yield from _repaired(stream, source.name)


def parse(source: Source, visit: Visitor) -> Iterator[None]:
    """Visit every element, pausing after each piece of the file."""
    parser, depth, bytes_parsed = expat.ParserCreate("utf-8"), 0, 0

    def refuse(cause: str) -> InputError:
        return InputError(f"{source.name}:{parser.CurrentLineNumber}: {cause}; export it again from the Health app")

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise refuse(f"nested deeper than the limit of {MAX_DEPTH} levels")
        visit(name, attributes, depth, parser.CurrentLineNumber)

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        for piece in pieces(source):
            parser.Parse(piece)
            bytes_parsed += len(piece)
            if bytes_parsed - parser.CurrentByteIndex > MAX_TAG:
                raise refuse(f"one tag is larger than the limit of {MAX_TAG // 2**20} MiB")
            yield
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        hint = "; entities are never expanded" if "entity" in cause else ""
        raise refuse(f"not valid XML ({cause}{hint})") from error
    try:
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise refuse(f"the XML is cut short or broken ({expat.ErrorString(error.code)})") from error


def _repaired(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The document from its root on, with line numbers kept."""
    rest = stream.read(PROLOG)
    root = _ROOT.search(rest)
    if not root:
        raise InputError(f"{name}: has no <HealthData> element; import the export.zip or export.xml of the Health app")
    rest = b"\n" * rest.count(b"\n", 0, root.start()) + rest[root.start() :]
    while rest:
        more = stream.read(CHUNK)
        # Pieces end before a tag, so that no repair straddles two.
        cut = more.rfind(b"<") if b"<" in more else len(more)
        piece, rest = rest + more[:cut], more[cut:] or stream.read(1)
        piece = _CONTROL_REFERENCE.sub(b"", piece.translate(None, _CONTROLS))
        yield _START_TWICE.sub(rb"\1endDate=", piece)


@contextmanager
def _open_xml(source: Source) -> Iterator[IO[bytes]]:
    if not _is_zip(source):
        with source.open() as stream:
            yield stream
        return
    try:
        with zipfile.ZipFile(source.path) as archive:
            found = _exports_in(archive)
            if len(found) != 1:
                raise InputError(
                    f"{source.name}: holds {len(found)} Apple Health exports, not one; unpack it and import the folder"
                )
            # zipfile reads no further than the size that the archive states.
            if found[0].file_size > (limit := unpacked_limit(source.path.stat().st_size)):
                raise InputError(
                    f"{source.name}: unpacks to more than {limit // 2**20:,} MiB, the limit for an archive of its "
                    "size; if that is expected, unpack it and import export.xml"
                )
            with archive.open(found[0]) as stream:
                yield stream
    except _ZIP_ERRORS as error:
        raise InputError(f"{source.name}: the archive is damaged or locked ({error}); copy it again") from error


def _exports_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Found by content, since the file's name is in the phone's language. Only deflate unpacks in bounded steps."""
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    members = [each for each in archive.infolist() if each.filename.endswith(".xml") and each.compress_type in methods]
    found = []
    for member in members[:MAX_MEMBERS]:
        with archive.open(member) as stream:
            if _is_xml_export(stream.read(PROLOG)):
                found.append(member)
    return found


def _is_zip(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")


def _is_xml_export(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and bool(_ROOT.search(head))
