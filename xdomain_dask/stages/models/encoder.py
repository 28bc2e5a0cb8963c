"""The encoder stage: a copy of a pretrained encoder, and its vectors of the candidates' names.

With the copy in the study, workers and later questions need neither a network nor its folder.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.encodings import encode
from xdomain_dask.errors import DamagedStoreError, InputError, XDomainError
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.inputs.encoder_files import EXAMPLE, EncoderFiles, find_encoder, is_folder
from xdomain_dask.methods.bert import bert_graph, is_bert
from xdomain_dask.methods.encoder import MAX_TOKENS, Encoder, require_packages
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum
from xdomain_dask.store.kinds.encodings import NameVectors, write_encoder
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part

# Some five seconds of work, which is all that a killed task loses.
NAMES_A_TASK = 8192


class Model(NamedTuple):
    """``info`` names the model and its revision, and goes into the manifest."""

    graph: bytes
    tokenizer: bytes
    info: Json


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents, model = build.contents, str(inputs.settings.encoder.model)
    encoder = _kept_copy(build, model) or _copy(build, _load(model))
    contents.add("encoder", "", encoder)
    # Reports show the settings, which therefore name no folder of this machine.
    contents.snapshot.settings["encoder"]["model"] = encoder.info["model"]

    def make(name: str) -> None:
        def fill(job: Job) -> Json:
            with build.client_memory:
                segments = math.ceil(len(pool_of(Domain(contents, name, None))) / NAMES_A_TASK)
            write = partial(_write_names, contents, name)
            job.run({f"segment-{n}": partial(write, n * NAMES_A_TASK) for n in range(segments)})
            return {"segments": segments}

        plan = {"built_on": [encoder.checksum, contents.get("aliases", name).checksum]}
        build.make("names", name, plan, fill)

    build.each_domain(make)


def check(build: BuildContext, inputs: BuildInputs) -> None:
    """A model that cannot be used is refused before any time goes into training."""
    require_packages()
    if not _kept_copy(build, model := str(inputs.settings.encoder.model)):
        _load(model)


def _kept_copy(build: BuildContext, model: str) -> Artifact | None:
    """The study's own copy, so that its revision stays and a rebuild needs no network."""
    for earlier in () if is_folder(model) else build.earlier:
        if earlier.has("encoder") and earlier.snapshot.settings["encoder"]["model"] == model:
            with suppress(DamagedStoreError):  # A damaged copy is fetched again.
                build.check_intact(earlier.get("encoder"))
                return earlier.get("encoder")
    return None


def _load(model: str) -> Model:
    require_packages()
    files = find_encoder(model)
    try:
        graph, tokenizer, pooling = _graph(files), files.tokenizer.read_bytes(), files.pooling
        dimensions = Encoder(graph, tokenizer, pooling).encode(["a test"]).shape[1]
    except XDomainError:
        raise
    except Exception as error:  # These libraries' errors have no common class.
        raise InputError(
            f"The encoder {files.name} cannot be run ({type(error).__name__}: {error}). Check "
            f"that its files are whole, or choose another, such as {EXAMPLE}."
        ) from error
    info = {"model": files.name, "revision": files.revision, "files": checksum(graph + tokenizer)}
    return Model(graph, tokenizer, info | {"pooling": pooling, "dimensions": dimensions})


def _graph(files: EncoderFiles) -> bytes:
    from safetensors.numpy import load_file

    if files.weights.suffix == ".onnx":
        return files.weights.read_bytes()
    if not is_bert(files.config):
        raise InputError(
            f"The encoder {files.name} has no ONNX file, and only a BERT model can be run without "
            f"one. Export it to onnx/model.onnx, or choose another, such as {EXAMPLE}."
        )
    return bert_graph(files.config, load_file(files.weights))


def _copy(build: BuildContext, model: Model) -> Artifact:
    def fill(job: Job) -> Json:
        job.here("model", partial(write_encoder, graph=model.graph, tokenizer=model.tokenizer))
        return model.info

    return build.make("encoder", "", model.info, fill)


def _write_names(contents: Contents, name: str, start: int, part: Part) -> None:
    domain = Domain(contents, name, None)
    names = pool_of(domain).written[start : start + NAMES_A_TASK]
    NameVectors.write_segment(part, encode(domain, names.tolist()))


def _cost(work: Workload) -> list[Cost]:
    """For a model of the size of all-MiniLM-L6-v2."""
    return [Cost(1, 0, 90 * MB, 2)] + [
        Cost(math.ceil(size.terms / NAMES_A_TASK), 400 * MB, 768 * size.terms, 7e-4 * size.terms)
        for size in work.domains
    ]


STAGE = Stage(
    name="encoder",
    makes=("encoder", "names"),
    needs=("aliases",),
    settings=("encoder",),
    version=1,
    parameters={"most tokens": MAX_TOKENS, "names a task": NAMES_A_TASK},
    cost=_cost,
    run=run,
    check=check,
    is_wanted=lambda settings: settings.encoder.model is not None,
)
