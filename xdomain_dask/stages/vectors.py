"""Ready vector files, in place of all the stages up to the embeddings."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

from xdomain_dask.errors import InputError, XDomainWarning
from xdomain_dask.execution.workshop import Workshop
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.text.readers import find_files
from xdomain_dask.text.vector_files import read_vectors


def run(shop: Workshop, files: Mapping[str, str], options: Mapping[str, Any] | None) -> None:
    def make(domain: str) -> Json:
        found = find_files([files[domain]], options).files
        if len(found) != 1:
            raise InputError(f"--vectors {domain}=... matches {len(found)} files. Name one.")
        (file,) = found
        write = partial(_import, file.url, options)
        plan = {"file": [file.name, file.size, file.stamp]}
        artifact = shop.make("embeddings", domain, plan, lambda job: job.one("vectors", write))
        shop.contents.add("terms", domain, artifact)
        return {**artifact.info, "file": file.name}

    for domain, info in zip(files, shop.runner.each(make, files), strict=True):
        shop.contents.edition.domains[domain] = {"articles": 0, "tokens": 0, "terms": info["terms"]}
        if set_aside := info["set_aside"]:
            shown = "; ".join(f"line {line}: {reason}" for line, reason in set_aside[:5])
            more = f"; and {len(set_aside) - 5:,} more" if len(set_aside) > 5 else ""
            warnings.warn(
                f"Rows of {info['file']} were set aside: {shown}{more}.",
                XDomainWarning,
                stacklevel=2,
            )


def _import(url: str, options: Mapping[str, Any] | None, part: Part) -> Json:
    file = read_vectors(url, options)
    part.strings("terms", file.terms)
    part.array("vectors", file.vectors)
    terms, dimensions = file.vectors.shape
    return {"terms": terms, "dimensions": dimensions, "set_aside": list(map(list, file.set_aside))}
