"""A study's folder: one job at a time, and no result lost, mislabelled or wrongly reused."""

import io
import itertools
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import InputError
from majofast.studies.ledger import RESULT_FILES, Ledger, model_files
from majofast.support.files import PathLike, user_path
from majofast.support.launcher import launch
from majofast.support.lock import locked
from majofast.support.plain import jsonable
from majofast.support.progress import log

if TYPE_CHECKING:
    from majofast.report.page import Report

SUMMARY, PAGE, ARRAYS = RESULT_FILES
# A study's settings hold a sweep's under these keys: a file's, and those of a command.
_OF_FILE, _OF_COMMAND = "sweep", "wire"


class OccupiedFolderError(InputError):
    """The output folder holds work that this analysis would replace."""


class ResultFolder:
    """A locked folder, as `result_folder` gives it.

    Attributes
    ----------
    path
        The folder.
    finished
        Whether it already holds the results of these settings.
    """

    def __init__(
        self, path: Path, settings: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> None:
        self.path, self._ledger = path, Ledger(path)
        self._settings, self._defaults = jsonable(settings), jsonable(defaults)
        self.finished = SUMMARY in self._ledger.results and not self._changes(self._ledger.settings)

    def summary(self) -> dict[str, Any]:
        """The summary of the finished analysis."""
        try:
            return json.loads((self.path / SUMMARY).read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self.path / SUMMARY} is damaged: delete it and run again"
            ) from error

    def checkpoint(self, number: int | None = None) -> Path:
        """Where training keeps its state until `finish`."""
        name = f"checkpoint{'' if number is None else number}.safetensors"
        self._refuse_foreign([name])
        if self._changes(self._ledger.checkpoint_settings):
            self._ledger.remove_checkpoints()
        self._ledger.add_checkpoint(name, self._settings)
        return self.path / name

    def finish(
        self,
        report: "Report",
        summary: Mapping[str, Any],
        arrays: Mapping[str, Any] | None = None,
        *,
        model: Any = None,
        extra: Mapping[str, bytes] | None = None,
    ) -> None:
        """Replace any earlier results. `model` has a `save(folder)`, and `extra` further files.

        The summary comes last, so its presence means that the analysis finished.
        """
        files = {f"figures/{name}.png": image for name, image in report.images.items()}
        files |= extra or {}
        if model is not None:
            with tempfile.TemporaryDirectory(dir=self.path, prefix=".majofast-") as scratch:
                model.save(Path(scratch))
                files |= {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
        if arrays:
            np.savez_compressed(packed := io.BytesIO(), **arrays)
            files[ARRAYS] = packed.getvalue()
        files[PAGE] = report.html().encode()
        files[SUMMARY] = json.dumps(jsonable(summary), indent=1).encode() + b"\n"
        placed = {self._free_name(name): content for name, content in files.items()}
        self._ledger.replace_results(self._settings, placed)
        self._ledger.remove_checkpoints()
        self.finished = True

    def check(self, overwrite: bool, model: str | None) -> None:
        """Refuse to start work that would end by replacing what it must not."""
        ledger = self._ledger
        for what, held, stored in (
            ("results", ledger.results, ledger.settings),
            ("unfinished training", ledger.checkpoints, ledger.checkpoint_settings),
        ):
            if held and not overwrite and (changes := self._changes(stored)):
                raise OccupiedFolderError(
                    f"{self.path} holds {what} for other settings ({'; '.join(changes[:3])}): "
                    "choose another folder, or replace them with overwrite=True"
                )
        self._refuse_foreign([*RESULT_FILES, *(model_files(model) if model else ())])
        if (self.path / "figures").is_file():
            self._refuse_foreign(["figures"])

    def _refuse_foreign(self, names: list[str]) -> None:
        if foreign := [name for name in names if self._ledger.is_foreign(name)]:
            raise OccupiedFolderError(
                f"{self.path} holds files of unknown origin, or changed since majofast wrote them "
                f"({', '.join(foreign)}). They are never replaced: move them, or choose another "
                "folder"
            )

    def _free_name(self, name: str) -> str:
        path = Path(name)
        others = (str(path.with_stem(f"{path.stem}-{n}")) for n in itertools.count(2))
        free = next(n for n in itertools.chain([name], others) if not self._ledger.is_foreign(n))
        if free != name:
            log.warning(f"{self.path / name} is not majofast's, so the new file is {free}")
        return free

    def _changes(self, stored: dict[str, Any] | None) -> list[str]:
        """How these settings differ from stored ones, once both have all their defaults."""
        if stored is None:
            return ["they are not recorded"]
        old, new = self._defaults | stored, self._defaults | self._settings
        for key in (_OF_FILE, _OF_COMMAND):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                from majofast.sweep import SweepConfig

                there, here = (SweepConfig.from_stored(side[key]) for side in (old, new))
                if key == _OF_COMMAND and self._ledger.is_first_release:
                    here = here.inheriting(there)
                old[key], new[key] = there.comparable(), here.comparable()
        return list(_differences(old, new))


@contextmanager
def result_folder(
    folder: PathLike,
    settings: Mapping[str, Any],
    *,
    overwrite: bool = False,
    model: str | None = None,
    defaults: Mapping[str, Any] | None = None,
    reuse: bool = True,
) -> Iterator[ResultFolder]:
    """Lock `folder` for an analysis. Earlier results stay until `ResultFolder.finish`.

    A second job is refused. The ranks of an MPI launch take turns instead, so that the first does
    the work and the others find it finished.

    Parameters
    ----------
    settings
        All that decides the result. One that is None counts as absent.
    overwrite
        Allow replacing what majofast made with other settings.
    model
        The kind of model that the analysis saves.
    defaults
        What a setting was in folders that are older than it.
    reuse
        False for an analysis that writes its results again even if they are there.
    """
    path = user_path(folder, "folder")
    if path.exists() and not path.is_dir():
        raise InputError(f"the output {path} is a file: name a folder")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        is_writable = os.access(path, os.W_OK)  # an archived folder can still be read
        with locked(path, wait=launch() is not None) if is_writable else nullcontext():
            results = ResultFolder(path, settings, defaults or {})
            results.finished &= reuse
            if results.finished:
                log.info(f"{path} already holds these results")
            elif is_writable:
                results.check(overwrite, model)
            else:
                raise InputError(f"cannot write in {path}; choose another folder")
            yield results
    finally:
        if is_new and launch() is None:
            with suppress(OSError):  # unless it is empty
                path.rmdir()


def read_arrays(folder: Path) -> dict[str, np.ndarray]:
    """The arrays of the finished analysis in `folder`."""
    if ARRAYS not in Ledger(folder).results:
        raise InputError(
            f"{folder / ARRAYS} is missing or changed: delete it and {SUMMARY}, and run again"
        )
    with np.load(folder / ARRAYS) as arrays:
        return dict(arrays)


def discard_other_sweep(folder: Path, sweep: Mapping[str, Any]) -> None:
    """Remove what majofast has made in `folder` from another sweep than this one."""
    from majofast.sweep import SweepConfig

    with locked(folder):
        ledger = Ledger(folder)
        stored = (ledger.settings or {}).get(_OF_FILE)
        if stored and SweepConfig.from_stored(stored) != SweepConfig.from_stored(sweep):
            ledger.remove_results()
            ledger.remove_checkpoints()


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    """Each place where two JSON values differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from _differences(old.get(key), new.get(key), f"{name} {key}".strip())
    elif old != new:
        was, now = ("not set" if value is None else json.dumps(value) for value in (old, new))
        yield f"{name} was {was}, now {now}" if len(was + now) < 80 else f"{name} differs"
