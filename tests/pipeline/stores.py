"""Looking into a stored study with other tools than the package's own readers."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import zarr

from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root


def contents_of(store):
    objects = Objects.at(store)
    return Contents(objects, read_root(objects).snapshots[-1])


def folders_in(store):
    return {path.relative_to(store).as_posix() for path in Path(store).glob("*/" + "?" * 16)}


def vectors_by_term(study, domain):
    terms, vectors = (
        zarr.open_array(study.array_url(name, domain), mode="r")[:].tolist()
        for name in ("terms", "vectors")
    )
    return dict(zip(terms, vectors, strict=True))


def objects_holding(store, *words):
    """The objects whose name, bytes or unpacked content has one of the words, in any case."""
    holding = []
    for path in (path for path in Path(store).rglob("*") if path.is_file()):
        content = f"{path.relative_to(store)} {path.read_bytes().decode(errors='ignore')}"
        if path.suffix == ".parquet":
            content += str(pq.ParquetFile(path).read().to_pydict())
        elif path.name == "zarr.json" and "shape" in json.loads(path.read_text()):
            array = zarr.open_array(path.parent, mode="r")[:]
            is_text = array.dtype.kind in "TO"
            content += str(array.tolist()) if is_text else array.tobytes().decode(errors="ignore")
        if any(word.lower() in content.lower() for word in words):
            holding.append(path.relative_to(store).as_posix())
    return holding
