"""Our reader of stored arrays against Zarr's, on the same files, in CPU time.

python -m benchmarks.arrays
"""

import tempfile
import time

import numpy as np
import zarr

from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import ArtifactWriter


def cpu_ms(action, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(1000 * (time.process_time() - start))
    return min(times)


def compare(folder, name, values, compression, rows):
    writer = ArtifactWriter(Objects.at(folder), name, {})
    part = writer.part("only")
    part.array(name, values, compression=compression)
    writer.add(part.finish({}))
    artifact = writer.finish({})
    warm, baseline = artifact.array(name), zarr.open_array(artifact.url(name), mode="r")
    assert np.array_equal(warm.take(rows), baseline.oindex[rows])
    cases = {
        "some rows, cold": (lambda: artifact.array(name).take(rows), lambda: baseline.oindex[rows]),
        "some rows, again": (lambda: warm.take(rows), lambda: baseline.oindex[rows]),
        "all rows": (lambda: artifact.array(name).read(), lambda: baseline[:]),
    }
    for case, actions in cases.items():
        here, there = map(cpu_ms, actions)
        print(f"{name:8}{case:18}{here:8.2f} ms, Zarr {there:8.1f} ms: {there / here:,.0f} times")


def main():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((50_000, 100), np.float32)
    text = np.minimum(random.zipf(1.2, 6_000_000), 100_000).astype(np.int32)
    with tempfile.TemporaryDirectory() as folder:
        compare(folder, "vectors", vectors, None, random.integers(len(vectors), size=100))
        compare(folder, "text", text, "noshuffle", random.integers(len(text), size=100))


if __name__ == "__main__":
    main()
