"""Writing a file whole or not at all."""

import errno
import os
import shutil
import uuid
from pathlib import Path

from modelsel.errors import ModelselError

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """The path with `~` spelt out. `Path.expanduser` would fail on a name like `~$book.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def quoted(path: object) -> str:
    """The path for a message, as it was typed: `repr` alone doubles Windows' backslashes."""
    return repr(str(path)).replace("\\\\", "\\")


def write_whole(path: PathLike, content: bytes) -> Path:
    """Put `content` at `path`. A failure or Ctrl-C leaves any earlier file as it was."""
    if not isinstance(path, str | os.PathLike):
        raise ModelselError(f"Give the path of a file to write, not a {type(path).__name__}.")
    target = expanded(path).resolve()
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        draft.write_bytes(content)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        cure = "Give a file name in a folder that exists and that you may write to."
        if isinstance(error, PermissionError) and os.path.isfile(target):  # noqa: PTH113
            cure = "Close any program that has it open, or give another name."
        elif error.errno == errno.ENOSPC:
            cure = "Free some space, or write to another disk."
        raise ModelselError(f"Cannot write {quoted(path)}: {error.strerror}. {cure}") from error
    finally:
        if draft.exists():
            draft.chmod(0o600)  # Windows will not delete a read-only file
            draft.unlink()
    return expanded(path)
