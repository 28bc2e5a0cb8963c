"""Finding a pretrained encoder's files, in a folder or on the Hugging Face Hub."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from xdomain_dask.errors import InputError, quoted
from xdomain_dask.redaction import public_name

# In order of preference. Pickled weights are never read, since loading them can run code.
WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
TOKENIZER, CONFIG, MODULES = "tokenizer.json", "config.json", "modules.json"
POOLING = "1_Pooling/config.json"
EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?")


@dataclass(frozen=True)
class EncoderFiles:
    """A model's folder. ``revision`` is its commit on the Hub, if it came from there."""

    name: str
    folder: Path
    revision: str | None = None

    @property
    def weights(self) -> Path:
        present = [self.folder / name for name in WEIGHTS if (self.folder / name).is_file()]
        if not present or not self.tokenizer.is_file():
            raise InputError(
                f"The encoder {self.name} must have {TOKENIZER} and one of {', '.join(WEIGHTS)}. "
                f"Choose a model that has them, such as {EXAMPLE}."
            )
        return present[0]

    @property
    def tokenizer(self) -> Path:
        return self.folder / TOKENIZER

    @property
    def config(self) -> dict[str, Any]:
        return self._read(CONFIG) or {}

    @property
    def pooling(self) -> Literal["mean", "first"]:
        """How a text's vector follows from its tokens' vectors, as the model's own files say."""
        steps = {module["type"].rpartition(".")[2] for module in self._read(MODULES) or ()}
        declared = self._read(POOLING) or {}
        modes = {key.removeprefix("pooling_mode_") for key, on in declared.items() if on is True}
        modes = {declared["pooling_mode"]} if "pooling_mode" in declared else modes
        steps |= modes - {"include_prompt", "mean_tokens", "mean", "cls_token", "cls"}
        if others := steps - {"Transformer", "Pooling", "Normalize"}:
            raise InputError(
                f"The encoder {self.name} has steps that cannot be run here "
                f"({', '.join(sorted(others))}). Choose another, such as {EXAMPLE}."
            )
        return "first" if modes & {"cls_token", "cls"} else "mean"

    def _read(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else None


def is_folder(model: str) -> bool:
    return Path(model).expanduser().is_dir()


def find_encoder(model: str) -> EncoderFiles:
    """A folder, or else ``OWNER/NAME`` or ``OWNER/NAME@REVISION``, which is downloaded."""
    if is_folder(model):
        folder = Path(model).expanduser().absolute()
        return EncoderFiles(public_name(folder), folder)
    if not (named := _HUB_NAME.fullmatch(model)):
        raise InputError(
            f"The encoder {quoted(model)} is neither a folder nor a model's name. Give a folder, "
            f"or a name on the Hugging Face Hub such as {EXAMPLE}."
        )
    try:
        folder = _download(*named.groups())
    except Exception as error:  # The Hub's client lets its HTTP library's own errors through.
        raise InputError(
            f"The encoder {quoted(model)} is no folder, and could not be downloaded from the "
            f"Hugging Face Hub ({type(error).__name__}: {str(error).partition(chr(10))[0]}). Check "
            "the name. With no network, copy the model here and give its folder."
        ) from error
    return EncoderFiles(model, folder, revision=folder.name)


def _download(repository: str, revision: str | None) -> Path:
    """The Hub's client keeps the files in its cache, in a folder named after their commit."""
    from huggingface_hub import snapshot_download

    for weights in WEIGHTS:
        wanted = [weights, TOKENIZER, CONFIG, MODULES, POOLING]
        folder = Path(snapshot_download(repository, revision=revision, allow_patterns=wanted))
        if (folder / weights).is_file():
            break
    return folder
