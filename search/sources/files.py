"""A folder and a zip archive, read the same way."""

import os
import posixpath
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from search.errors import InputError
from search.images import Photo

JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "lost+found"}
# Pictures hardly compress, and tables about tenfold.
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 100, 500_000_000


class Files(Protocol):
    label: str

    def names(self) -> list[str]:
        """Sorted paths with forward slashes, less the files that systems leave behind."""

    def has(self, name: str) -> bool: ...

    def open(self, name: str) -> IO[bytes]: ...


class Folder:
    """On the caller's own disk, so a manifest in it may point anywhere."""

    def __init__(self, root: Path) -> None:
        self.root, self.label = root, str(root)

    def names(self) -> list[str]:
        def refuse(error: OSError) -> None:  # Skipping it would make a sync remove its products.
            if not _is_junk(Path(error.filename).name):
                raise InputError(f"{error.filename}: {error.strerror}")

        walked = os.walk(self.root, onerror=refuse, followlinks=True)
        paths = (Path(folder, name) for folder, _, names in walked for name in names)
        return _without_junk([path.relative_to(self.root).as_posix() for path in paths])

    def has(self, name: str) -> bool:
        return os.path.isfile(self.root / name)  # noqa: PTH113 (it takes any text as a name)

    def open(self, name: str) -> IO[bytes]:
        return (self.root / name).open("rb")


class Archive:
    """Members are read by name and never extracted, so no path leads outside."""

    def __init__(self, file: Path | IO[bytes], label: str) -> None:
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
        self._members = {
            _normal(_member_name(member)): member
            for member in self._zip.infolist()
            if not member.filename.endswith(("/", "\\"))
        }

    def names(self) -> list[str]:
        return _without_junk(list(self._members))

    def has(self, name: str) -> bool:
        return _normal(name) in self._members

    def open(self, name: str) -> IO[bytes]:
        member = self._members.get(_normal(name))
        if member is None:
            raise InputError(f"{name}: no such file in {self.label}")
        if member.flag_bits & 1:
            raise InputError(f"{name}: protected by a password")
        return self._zip.open(member)


class Stream:
    """One file that is already open, such as an upload."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.label = file, file.name

    def names(self) -> list[str]:
        return [self.label]

    def has(self, name: str) -> bool:
        return name == self.label

    def open(self, name: str) -> IO[bytes]:
        return self._file


@dataclass(frozen=True)
class File:
    files: Files
    name: str

    @property
    def label(self) -> str:
        """The name as text, whatever bytes the file system holds."""
        return unicodedata.normalize("NFC", os.fsencode(self.name).decode(errors="replace"))

    def exists(self) -> bool:
        return self.files.has(self.name)

    def read(self) -> Photo:
        try:
            with self.files.open(self.name) as stream:
                return Photo.read(self.label, stream)
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as e:
            raise InputError(f"{self.label}: {getattr(e, 'strerror', None) or e}") from e

    def beside(self, path: str) -> "File":
        """The file that this one refers to by a relative path."""
        folder = posixpath.dirname(self.name)
        return File(self.files, posixpath.join(folder, path.replace("\\", "/")))


def local_file(path: Path) -> File:
    return File(Folder(path.parent), path.name)


def _member_name(member: zipfile.ZipInfo) -> str:
    # macOS and Linux write UTF-8 names without setting the flag that says so.
    if member.create_system == 3 and not member.flag_bits & 0x800:
        return member.filename.encode("cp437", "replace").decode(errors="replace")
    return member.filename


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(name.replace("\\", "/")))


def _without_junk(names: list[str]) -> list[str]:
    return sorted(name for name in names if not any(map(_is_junk, PurePosixPath(name).parts)))


def _is_junk(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in JUNK
