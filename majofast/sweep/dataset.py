"""A sweep file as a lazy xarray Dataset that hides unfinished rows."""

import math
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from majofast.sweep.devices import decode
from majofast.sweep.reader import SweepFile

READ_VALUES = 1 << 21


def as_dataset(file: SweepFile) -> xr.Dataset:
    """Return the file's variables under their own names, with kinds as words."""
    known = file.axes | {"zeeman": file.zeeman, "done": file.done.astype(np.int8)}
    if file.config.potentials is not None:
        count, sites = file.config.potentials.shape
        known |= {"potential": np.arange(count), "site": np.arange(sites)}
        known["potentials"] = file.config.potentials
    arrays = {}
    data: Any
    for name, variable in file.variables.items():
        if name in known:
            data = known[name].reshape(variable.shape)
        else:
            data = indexing.LazilyIndexedArray(_Rows(file, name))
            # Copy-on-write lets a user assign into the array as into any opened dataset.
            data = indexing.MemoryCachedArray(indexing.CopyOnWriteArray(data))
        attributes = {key: value for key, value in variable.attributes.items() if "flag" not in key}
        arrays[name] = xr.Variable(variable.dimensions, data, attributes)
    dataset = xr.Dataset(arrays, attrs=file.attrs).set_coords(file.grid.stored)
    dataset.set_close(file.close)
    return dataset


class _Rows(BackendArray):
    """One variable that has a value or a curve per row."""

    def __init__(self, file: SweepFile, name: str) -> None:
        self.file, self.name = file, name
        variable = file.variables[name]
        self.shape = variable.shape
        self.dtype = decode(name, np.empty(0, variable.dtype)).dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._select)

    def _select(self, key: tuple[int | slice | np.ndarray, ...]) -> np.ndarray:
        picked = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        shape = tuple(np.size(positions) for positions in picked if np.ndim(positions))
        along_rows = map(np.atleast_1d, picked[: len(self.file.shape)])
        rows = np.ravel_multi_index(np.ix_(*along_rows), self.file.shape).ravel()
        # As with xarray.open_dataset, an array outlives the closing of its dataset.
        file = self.file = self.file.reopened()
        if self.name not in file.outputs:
            return decode(self.name, file.stored(self.name, rows)).reshape(shape)
        fields = np.atleast_1d(picked[-1])
        values = np.empty((len(rows), len(fields)), self.dtype)
        step = math.ceil(READ_VALUES / self.shape[-1])
        for start in range(0, len(rows), step):
            values[start : start + step] = file.read(self.name, rows[start : start + step])[
                :, fields
            ]
        return values.reshape(shape)
