"""Compressed files."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from modelsel.errors import ModelselError, listing

_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LARGEST = 2**32  # bytes, once unpacked


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of the one inside it, since most readers need a path."""
    if path.suffix.lower() not in (*_OPENERS, ".zip"):
        yield path
        return
    with TemporaryDirectory() as folder:
        try:
            name, packed = _opened(path)
            inner = Path(folder, "data" + PurePosixPath(name).suffix)
            with packed, inner.open("wb") as copy:
                while block := packed.read(2**22):
                    copy.write(block)
                    if copy.tell() > LARGEST:
                        raise ModelselError("it unpacks to over 4 GB. Unpack it yourself first.")
        except (IsADirectoryError, PermissionError):
            raise
        except (
            OSError,
            EOFError,
            RuntimeError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
        ) as error:
            raise ModelselError(f"it cannot be unpacked ({error}). Unpack it yourself.") from error
        yield inner


def _opened(path: Path) -> tuple[str, Any]:
    if path.suffix.lower() in _OPENERS:
        return path.stem, _OPENERS[path.suffix.lower()](path)
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        names = [x for x in archive.namelist() if x[-1] != "/" and PurePosixPath(x).name[0] != "."]
        if len(names) != 1:
            held = listing(map(repr, names)) or "no file"
            raise ModelselError(f"it holds {held}. Unpack it, and give the file with the data.")
        return names[0], archive.open(names[0])
