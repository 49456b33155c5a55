"""A folder with a file for each trace or map. What was stepped may be in the files' names."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, check_size, make_column, names_a_role
from majofast.measured.reading.formats import read_columns
from majofast.measured.reading.layout import Layout
from majofast.measured.units import is_unit

# As in "B=-0.25T", "Vg_m1p2V" and "T 50 mK"
_SETTING = re.compile(
    r"(?:([^\W\d_]+?)([_= ]*))??([-−+]|(?<![^\W_])m(?=\d))?(\d+(?:[.,p]\d+)?(?:e[-+]?\d+)?)"
    # A word that stands apart is a unit only if no number follows it, as one does in "003_T_50mK".
    r"(?:(?:[_ ](?![^\W\d_]+[_= ]*[-−+m]?\d))?([^\W\d_]+|°)(?![^\W_]|=))?"
)
_NOT_DATA = {".png", ".jpg", ".pdf", ".svg", ".json", ".toml", ".md", ".html", ".py", ".ini"}


def read_folder(folder: Path, layout: Layout) -> list[Column]:
    """The columns of its files, one after another, and a column for each number in their names."""
    paths = data_files(folder)
    files: list[list[Column]] = []
    points = 0
    for path in paths:
        try:
            files.append(read_columns(path, layout))
        except InputError as error:
            raise InputError(f"in {path.name}, {error}") from None
        if [c.label for c in files[-1]] != [c.label for c in files[0]]:
            raise InputError(f"{path.name} has other columns than {paths[0].name}. Move one away.")
        check_size(points := points + files[-1][0].values.size)
    joined = []
    for parts in zip(*files, strict=True):
        faults = (f"in {p.name}, {c.fault}" for p, c in zip(paths, parts, strict=True) if c.fault)
        values = np.concatenate([part.values.ravel() for part in parts])
        joined.append(replace(parts[0], values=values, fault=next(faults, "")))
    sizes = [columns[0].values.size for columns in files]
    named = _settings([path.stem for path in paths])
    return joined + [replace(column, values=column.values.repeat(sizes)) for column in named]


def data_files(folder: Path) -> list[Path]:
    """The files of the commonest type, in the order of the numbers in their names."""
    paths = [
        path
        for path in folder.iterdir()
        if path.is_file()
        and path.suffix.lower() not in _NOT_DATA
        and not path.name.casefold().startswith((".", "~", "readme", "notes"))
    ]
    if not paths:
        raise InputError("the folder holds no data files.")
    suffix = Counter(sorted(path.suffix.lower() for path in paths)).most_common(1)[0][0]
    chosen = sorted(path for path in paths if path.suffix.lower() == suffix)
    numbers = _settings([path.stem for path in chosen])[0].values
    return [chosen[index] for index in np.argsort(numbers, kind="stable")]


def _settings(names: list[str]) -> list[Column]:
    """The numbers with a unit or a telling name that change from file to file; or else a count."""
    found = [_SETTING.findall(name) for name in names]
    told, bare = [], []
    for parts in zip(*found, strict=True) if len(set(map(len, found))) == 1 else ():
        words, gaps, signs, digits, suffixes = zip(*parts, strict=True)
        unit = suffixes[0] if is_unit(suffixes[0]) else ""
        kind = make_column(words[0], np.empty(0), unit).axis_kind
        is_telling = names_a_role(words[0]) or len(words[0]) == 1
        name = words[0] if is_telling else "" if kind == "setting" else kind
        # A hyphen that every name has in "trace-0.5T" only joins the words.
        is_hyphen = bool(words[0]) and not (is_telling or gaps[0]) and set(signs) == {"-"}
        values = np.array([float(re.sub("[,p]", ".", each)) for each in digits])
        values *= [1 if sign in ("", "+") or is_hyphen else -1 for sign in signs]
        if len(set(suffixes)) > 1 and all(map(is_unit, suffixes)):
            raise InputError(f"its files' names mix the units {sorted(set(suffixes))}. Use one.")
        if np.ptp(values) and (name or unit):
            told.append(make_column(name or "value in the name", values, unit))
        elif np.ptp(values) and len(set(values)) == len(names):
            bare.append(make_column("file number", values))
    return told or bare[-1:] or [make_column("file number", np.arange(1.0, len(names) + 1))]
