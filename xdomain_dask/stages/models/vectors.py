"""Ready vector files, in place of all the stages up to the embeddings."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from xdomain_dask.errors import InputError, warn
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.inputs import find_files
from xdomain_dask.inputs.vector_files import read_vectors
from xdomain_dask.stages.costs import Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.stages.trained import ReadTerms, ReadVectors
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.kinds.embeddings import write_vectors
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.writer import Part


def run(build: BuildContext, inputs: BuildInputs) -> None:
    files, options = inputs.vectors, inputs.input_options

    def make(domain: str) -> Json:
        if trained := inputs.trained:
            name, plan = domain, {"kept": trained.origin}
            write = partial(_copy, trained.terms[domain], trained.vectors["embeddings", domain][0])
        else:
            matches = find_files([files[domain]], options).files
            if len(matches) != 1:
                raise InputError(f"--vectors {domain}=... matches {len(matches)} files. Name one.")
            (file,) = matches
            name, plan = file.name, {"file": checksum(to_json([file.name, file.size, file.stamp]))}
            write = partial(_import, file.url, options)
        artifact = build.make("embeddings", domain, plan, lambda job: job.one("vectors", write))
        build.contents.add("terms", domain, artifact)
        return {**artifact.info, "file": name}

    for domain, info in zip(files, build.runner.each(make, files), strict=True):
        build.contents.snapshot.domains[domain] = {
            "articles": 0,
            "tokens": 0,
            "terms": info["terms"],
        }
        if set_aside := info.get("set_aside"):
            shown = "; ".join(f"line {line}: {reason}" for line, reason in set_aside[:5])
            more = f"; and {len(set_aside) - 5:,} more" if len(set_aside) > 5 else ""
            warn(f"Rows of {info['file']} were set aside: {shown}{more}.")


def _import(url: str, options: Mapping[str, Any] | None, part: Part) -> Json:
    file = read_vectors(url, options)
    info = _copy(lambda: file.terms, lambda: file.vectors, part)
    return info | {"set_aside": list(map(list, file.set_aside))}


def _copy(read_terms: ReadTerms, read_vectors: ReadVectors, part: Part) -> Json:
    Vocabulary.write_imported(part, read_terms())
    write_vectors(part, vectors := read_vectors())
    return {"terms": len(vectors), "dimensions": vectors.shape[1]}


def _cost(work: Workload) -> list[Cost]:
    return [
        Cost(1, 2.5 * s.vector_bytes, s.vector_bytes, 2.5e-8 * s.vector_bytes) for s in work.domains
    ]


# It takes the place of the stages that start from articles, so it is not named STAGE.
IMPORT_STAGE = Stage(
    name="embeddings",
    makes=("embeddings", "terms"),
    needs=(),
    version=1,
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
