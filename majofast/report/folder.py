"""An output folder remembers the settings of its results, so none is lost or wrongly reused."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from majofast.errors import InputError
from majofast.support.plain import jsonable

SETTINGS_FILE = "majofast-settings.json"
CHECKPOINT_PATTERN = "checkpoint*.safetensors"
RESULT_FILES = ("summary.json", "report.html", "arrays.npz")


class OccupiedFolderError(InputError):
    """The output folder holds work that this analysis would replace."""


def claim_folder(
    folder: str | Path, settings: Mapping[str, Any], *, overwrite: bool = False
) -> bool:
    """Reserve `folder` for an analysis, and say whether it already holds the finished one.

    `settings` is JSON for all that decides the result. Results or checkpoints made otherwise are
    refused, unless `overwrite` allows removing them.
    """
    folder, settings = Path(folder), jsonable(settings)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"the output {folder} is a file: name a folder")
    work = [folder / name for name in RESULT_FILES if (folder / name).exists()]
    work += folder.glob(CHECKPOINT_PATTERN)
    models = list(folder.glob("*.safetensors"))
    if (work or models) and not overwrite:
        remedy = "choose another folder, or replace them with --overwrite"
        try:
            stored = json.loads((folder / SETTINGS_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            names = ", ".join(path.name for path in work or models)
            raise OccupiedFolderError(
                f"{folder} holds files of unknown origin ({names}): {remedy}"
            ) from None
        if stored != settings:
            changes = "; ".join(list(differences(stored, settings))[:3])
            raise OccupiedFolderError(
                f"{folder} holds results for other settings ({changes}): {remedy}"
            )
        return (folder / "summary.json").exists()
    for path in work:
        path.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SETTINGS_FILE).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return False


def read_summary(folder: str | Path) -> dict[str, Any]:
    """The summary of the finished analysis in `folder`."""
    try:
        return json.loads(Path(folder, "summary.json").read_bytes())
    except ValueError as error:
        raise InputError(f"{folder}/summary.json is damaged: delete it and run again") from error


def read_arrays(folder: str | Path) -> dict[str, np.ndarray]:
    """The arrays of the finished analysis in `folder`."""
    try:
        with np.load(Path(folder, "arrays.npz")) as arrays:
            return dict(arrays)
    except (FileNotFoundError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{folder}/arrays.npz is missing or damaged: delete summary.json there and run again"
        ) from error


def differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """Each place where two JSON values differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from differences(old.get(key), new.get(key), f"{name} {key}".strip())
    elif old != new:
        was, now = json.dumps(old), json.dumps(new)
        yield f"{name} was {was}, now {now}" if len(was + now) < 80 else f"{name} differs"
