"""A pretrained sentence encoder, run by ONNX Runtime: texts in, unit vectors out."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import SettingsError
from xdomain_dask.methods.maps import unit_rows

Pooling = Literal["mean", "first"]

PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
# Small encoders are trained on texts of up to this many tokens. The rest of a text is not read.
MAX_TOKENS = 256
# About 90 words of English. Bytes follow the number of tokens in any script; characters do not.
PASSAGE_BYTES = 560
# Batches of this size stay in the processor's cache.
BATCH_TOKENS = 512


def require_packages() -> None:
    if missing := [name for name in PACKAGES if find_spec(name) is None]:
        raise SettingsError(
            f"An encoder needs packages that are not installed ({', '.join(missing)}). "
            "Run: pip install 'xdomain-dask[encoder]'"
        )


class Encoder:
    """From an ONNX ``graph`` and the content of a ``tokenizer.json``. Threads may share one.

    ``pooling`` says whether a text's vector is the mean of its tokens' vectors, or the first.
    """

    def __init__(self, graph: bytes, tokenizer: bytes, pooling: Pooling) -> None:
        require_packages()
        # Unless this is set before the import, ONNX Runtime reports its use to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        import tokenizers

        settings = tokenizers.Tokenizer.from_str(tokenizer.decode())
        settings.padding, settings.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer, self._pooling = settings.compile(), pooling
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Dask runs a task on each core.
        options.log_severity_level = 4  # Errors are raised, and need not be logged as well.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, dimensions). Each batch has texts of one length, so none needs padding."""
        ids = [self._tokenizer.encode(text).ids for text in texts or [""]]
        lengths = np.array(list(map(len, ids)))
        batches = [
            batch
            for rows in (np.flatnonzero(lengths == length) for length in np.unique(lengths))
            for batch in np.array_split(rows, math.ceil(lengths[rows].sum() / BATCH_TOKENS))
        ]
        pooled = [self._run(np.array([ids[row] for row in batch], np.int64)) for batch in batches]
        return unit_rows(np.vstack(pooled))[np.argsort(np.concatenate(batches))][: len(texts)]

    def _run(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        wanted = {node.name: inputs[node.name] for node in self._session.get_inputs()}
        states = self._session.run(None, wanted)[0]
        return states.mean(axis=1) if self._pooling == "mean" else states[:, 0]


def passage_spans(text: str, most: int) -> list[tuple[int, int]]:
    """The (start, stop) of a text's passages, or of ``most`` of them spread evenly through it.

    Passages are of about equal length, and start at a sentence if one starts nearby.

    >>> text = "The ferry left at noon. " * 60
    >>> passage_spans(text, 5), passage_spans(text, 2)
    ([(0, 504), (504, 984), (984, 1440)], [(0, 504), (504, 984)])
    """
    count = max(math.ceil(len(text.encode(errors="replace")) / PASSAGE_BYTES), 1)
    reach, cuts = len(text) // count // 4, [0]
    for cut in (len(text) * number // count for number in range(1, count)):
        ahead = text[cut : cut + reach]
        gap = re.search(r"[.!?]\s+|[。！？]", ahead) or re.search(r"\s+", ahead)
        cuts.append(cut + (gap.end() if gap else 0))
    spans, kept = list(pairwise([*cuts, len(text)])), min(most, count)
    return [spans[count * number // kept] for number in range(kept)]
