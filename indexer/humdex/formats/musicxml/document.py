"""The bytes of a MusicXML file, plain or compressed, as a tree of elements."""

import io
import re
import zipfile
from html.entities import name2codepoint
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from humdex.formats.archives import ARCHIVE_ERRORS, open_entry
from humdex.formats.errors import UnusableFile
from humdex.formats.text_encoding import OPENING_BYTES, declared_encoding, decode_document, opening_text

MAX_FILE_BYTES = 32 << 20
MAX_TAGS = 2_000_000
MAX_EXPANSION = 200  # real scores unpack to under 60 times their size
_ANY_FILE_MAY_UNPACK_BYTES = 1 << 20

ZIP_SIGNATURE = b"PK\x03\x04"
_CONTAINER = "META-INF/container.xml"
_ROOTS = ("score-partwise", "score-timewise")
_ROOT_END = re.compile(rb"</score-(?:part|time)wise\s*>")
_ENCODING = re.compile(rb"""<\?xml[^<>]{0,100}encoding=["']([\w-]{1,20})""")
_COMMENT_OR_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<([A-Za-z_][\w.:-]*)", re.DOTALL)
# Some writers leave quotes in the path unescaped, so the container is not parsed as XML.
_ROOT_FILE = re.compile(r"""full-path=["']([^<>]{1,500}?\.(?:music)?xml)["']""", re.IGNORECASE)
_ENTITY = re.compile(r"&(\w{2,8});")


def starts_a_score(data: bytes) -> bool:
    text = opening_text(data)
    root = _root_tag(text) if text.lstrip().startswith("<") else None
    return root is not None and root[1] in _ROOTS


def packed_names(data: bytes) -> list[str]:
    """The names in a zip archive. Any other bytes have none."""
    try:
        return zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(ZIP_SIGNATURE) else []
    except ARCHIVE_ERRORS:
        return []


def is_score(data: bytes) -> bool:
    names = packed_names(data)
    return starts_a_score(data) or (_CONTAINER in names and any(map(_may_be_score, names)))


def is_whole(data: bytes) -> bool:
    return bool(packed_names(data)) or bool(_ROOT_END.search(data[-OPENING_BYTES:].replace(b"\0", b"")))


def root_of(data: bytes, encoding: str | None) -> Element:
    """Parsing starts at the root element. So no DTD is read, and no entity can be declared, fetched or expanded."""
    if len(data) <= MAX_FILE_BYTES and data.startswith(ZIP_SIGNATURE):
        data = _unpacked(data)
    if len(data) > MAX_FILE_BYTES or data.count(b"<") > MAX_TAGS:
        raise UnusableFile(f"larger than {MAX_FILE_BYTES >> 20} MiB or {MAX_TAGS:,} tags")
    text = decode_document(data, declared_encoding(_ENCODING, data) or encoding)
    root = _root_tag(text[:OPENING_BYTES])
    if root is None or root[1] not in _ROOTS:
        raise UnusableFile("not a MusicXML score: it has no <score-partwise>" if data else "the file is empty")
    skipped_lines = "\n" * text.count("\n", 0, root.start())  # so that an error names the right line
    body = skipped_lines + text[root.start() :].rstrip("\0\x1a")
    try:
        return ElementTree.fromstring(_ENTITY.sub(_as_number, body))
    except (ElementTree.ParseError, UnicodeError) as error:
        raise UnusableFile(f"damaged XML: {error}") from None


def _root_tag(text: str) -> re.Match[str] | None:
    return next((found for found in _COMMENT_OR_TAG.finditer(text) if found[1]), None)


def _as_number(entity: re.Match[str]) -> str:
    """MusicXML's DTD names the accented letters, as in &eacute;."""
    return f"&#{name2codepoint[entity[1]]};" if entity[1] in name2codepoint else entity[0]


def _may_be_score(name: str) -> bool:
    return name.lower().endswith((".xml", ".musicxml")) and not name.startswith(("META-INF/", "__MACOSX/"))


def _unpacked(data: bytes) -> bytes:
    """The score that the container names, or else the first."""
    most_bytes = min(MAX_FILE_BYTES, max(MAX_EXPANSION * len(data), _ANY_FILE_MAY_UNPACK_BYTES))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            container = _entry(archive, _CONTAINER, OPENING_BYTES) if _CONTAINER in names else b""
            named = [name for name in _ROOT_FILE.findall(container.decode(errors="replace"))[:1] if name in names]
            name = next(iter(named or filter(_may_be_score, names)), None)
            if name is None:
                raise UnusableFile("an archive with no MusicXML score in it")
            score = _entry(archive, name, most_bytes + 1)
    except ARCHIVE_ERRORS as error:
        raise UnusableFile(f"a damaged archive: {error}") from None
    if len(score) > most_bytes:
        raise UnusableFile(f"it unpacks to more than {MAX_FILE_BYTES >> 20} MiB or {MAX_EXPANSION} times its size")
    return score


def _entry(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    with open_entry(archive, archive.getinfo(name)) as packed:
        return packed.read(most_bytes)
