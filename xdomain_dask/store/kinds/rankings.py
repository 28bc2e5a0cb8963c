"""A pair of domains' statistics, such as each candidate's hubness: named arrays in one table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Arrays = Mapping[str, NDArray[Any]]
_SPARSE = "data", "indices", "indptr"


def write_statistics(part: Part, statistics: Arrays) -> Json:
    """The table has one row, of lists, so that one request reads it. Returns the figures."""
    lists = {
        name: pa.ListArray.from_arrays([0, values.size], values.ravel())
        for name, values in sorted(statistics.items())
    }
    part.table("statistics", pa.table(lists), use_byte_stream_split=True)
    return {"shapes": {name: list(values.shape) for name, values in statistics.items()}}


def read_statistics(artifact: Artifact) -> Arrays:
    table = artifact.table("statistics")
    return {
        name: table[name].combine_chunks().values.to_numpy().reshape(shape)
        for name, shape in artifact.info["shapes"].items()
    }


def sparse_arrays(name: str, matrix: csr_array) -> dict[str, NDArray[Any]]:
    """A sparse matrix as statistics."""
    return {f"{name}_{array}": getattr(matrix, array) for array in _SPARSE}


def sparse_in(statistics: Arrays, name: str, columns: int) -> csr_array:
    from scipy.sparse import csr_array

    data, indices, indptr = (statistics[f"{name}_{array}"].copy() for array in _SPARSE)
    return csr_array((data, indices, indptr), shape=(len(indptr) - 1, columns))
