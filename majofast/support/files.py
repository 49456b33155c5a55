"""Paths as users type them, and writes that a kill cannot leave half done."""

import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from majofast.errors import InputError

PathLike = str | os.PathLike[str]


def user_path(given: object, name: str = "path") -> Path:
    """A path that a caller gave, with `~` expanded. `name` is the argument's, for the error."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a file or folder name, not {reprlib.repr(given)}")
    # Path.expanduser would raise on a name such as Excel's "~$data.xlsx".
    return Path(os.path.expanduser(given))  # noqa: PTH111


@contextmanager
def replacing(path: Path, suffix: str = "partial") -> Iterator[Path]:
    """Yield a draft to write, which then replaces `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{suffix}")
    try:
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that a kill leaves the old one or the new one."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
