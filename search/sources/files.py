"""A folder and a zip archive, read the same way."""

import os
import posixpath
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from search.errors import InputError
from search.images import Photo
from search.sources.choices import Guess
from search.sources.decoding import encoding_of
from search.sources.roles import folded

JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found"}
# Pictures hardly compress, and tables about tenfold.
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 100, 500_000_000
ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800

PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tiff", ".tif", ".gif", ".bmp"),
)


class Files(Protocol):
    label: str

    def names(self) -> list[str]:
        """Sorted paths with forward slashes, less the files that systems leave behind."""

    def find(self, name: str) -> str | None:
        """The name as it is spelled here, where letter case and Unicode form may differ."""

    def open(self, name: str) -> IO[bytes]: ...


class Folder:
    """On the caller's own disk, so a manifest in it may point anywhere."""

    def __init__(self, root: Path) -> None:
        self.root, self.label = root, str(root)
        self._spellings: dict[Path, dict[str, list[str]]] = {}

    def names(self) -> list[str]:
        def refuse(error: OSError) -> None:  # Skipping it would make a sync remove its products.
            if not _is_junk(Path(error.filename).name):
                raise InputError(f"{error.filename}: {error.strerror}")

        walked = os.walk(self.root, onerror=refuse, followlinks=True)
        paths = (Path(folder, name) for folder, _, names in walked for name in names)
        return _without_junk([path.relative_to(self.root).as_posix() for path in paths])

    def find(self, name: str) -> str | None:
        path = self._respelled(self.root / name)
        if not os.path.isfile(path):  # noqa: PTH113 (it takes any text as a name)
            return None
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def open(self, name: str) -> IO[bytes]:
        return self._respelled(self.root / name).open("rb")

    def _respelled(self, path: Path) -> Path:
        if os.path.lexists(path):
            return path
        found = Path()
        for part in path.parts:
            if not os.path.lexists(found / part):
                if not os.path.isdir(found):  # noqa: PTH112 (as above)
                    return path
                if found not in self._spellings:
                    self._spellings[found] = by_spelling(child.name for child in found.iterdir())
                part = _closest(part, self._spellings[found].get(folded(part), [])) or part
            found /= part
        return found


class Archive:
    """Members are read by name and never extracted, so no path leads outside."""

    def __init__(self, file: Path | IO[bytes], label: str, encoding: str = "") -> None:
        self.label = label
        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError) as error:
            raise InputError(f"{label}: not a zip archive, or cut short") from error
        packed = self._zip.start_dir
        unpacked = sum(member.file_size for member in self._zip.infolist())
        if unpacked > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
            raise InputError(f"{label}: expands to over {MAX_EXPANSION} times its size")
        # Python inflates the other kinds without a bound on memory.
        if {one.compress_type for one in self._zip.infolist()} - {0, zipfile.ZIP_DEFLATED}:
            raise InputError(f"{label}: uses an unusual compression; zip it with Deflate")
        names, self.guesses = _member_names(self._zip.infolist(), label, encoding)
        self._members = {
            _normal(name): member
            for name, member in zip(names, self._zip.infolist(), strict=True)
            if not name.endswith(("/", "\\"))
        }
        self._spellings = by_spelling(self._members)

    def names(self) -> list[str]:
        return _without_junk(list(self._members))

    def find(self, name: str) -> str | None:
        return _closest(_normal(name), self._spellings.get(folded(_normal(name)), []))

    def open(self, name: str) -> IO[bytes]:
        member = self._members.get(self.find(name) or "")
        if member is None:
            raise InputError(f"{name}: no such file in {self.label}")
        if member.flag_bits & ENCRYPTED_FLAG:
            raise InputError(f"{name}: protected by a password")
        return self._zip.open(member)


class Single:
    """One file that is in no folder, such as an upload or a download."""

    def __init__(self, label: str, opener: Callable[[], IO[bytes]]) -> None:
        self.label, self._opener = label, opener

    def names(self) -> list[str]:
        return [self.label]

    def find(self, name: str) -> str | None:
        return name if name == self.label else None

    def open(self, name: str) -> IO[bytes]:
        return self._opener()


@dataclass(frozen=True, slots=True)
class File:
    files: Files
    name: str

    @property
    def label(self) -> str:
        """The name as text, whatever bytes the file system holds."""
        return unicodedata.normalize("NFC", os.fsencode(self.name).decode(errors="replace"))

    def exists(self) -> bool:
        return self.files.find(self.name) is not None

    def read(self) -> Photo:
        with self.opened() as stream:
            return Photo.read(self.label, stream)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Errors in the block are told as the file's."""
        try:
            with self.files.open(self.name) as stream:
                yield stream
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as e:
            raise InputError(f"{self.label}: {getattr(e, 'strerror', None) or e}") from e

    def beside(self, path: str) -> File:
        """The file that this one refers to by a relative path."""
        folder = posixpath.dirname(self.name)
        return File(self.files, posixpath.join(folder, path.replace("\\", "/")))


def local_file(path: Path) -> File:
    return File(Folder(path.parent), path.name)


def uploaded_file(upload: IO[bytes]) -> File:
    """It can be read once."""
    return File(Single(upload.name, lambda: upload), upload.name)


def by_spelling(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that differ only in letter case or Unicode form, by their folded form."""
    spellings = defaultdict(list)
    for name in names:
        spellings[folded(name)].append(name)
    return spellings


def _closest(name: str, spellings: Sequence[str]) -> str | None:
    """None if several fit equally well, since they may be different pictures."""
    fitting = [one for one in spellings if _normal(one) == _normal(name)] or spellings
    return fitting[0] if len(fitting) == 1 else None


def _member_names(
    members: Sequence[zipfile.ZipInfo], label: str, chosen: str
) -> tuple[list[str], list[Guess]]:
    """A name without the UTF-8 flag is in any encoding. Python has read it as code page 437."""
    raw = {
        number: member.orig_filename.encode("cp437")
        for number, member in enumerate(members)
        if not (member.flag_bits & UTF8_FLAG or member.orig_filename.isascii())
    }
    codec, guesses = encoding_of(label, b"\n".join(raw.values()), "name_encoding", chosen)
    names = [
        raw[number].decode(codec or "cp437", "replace") if number in raw else member.filename
        for number, member in enumerate(members)
    ]
    return names, guesses


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace("\\", "/")))


def _without_junk(names: list[str]) -> list[str]:
    return sorted(name for name in names if not any(map(_is_junk, PurePosixPath(name).parts)))


def _is_junk(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in JUNK
