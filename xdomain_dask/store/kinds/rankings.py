"""What a bridge keeps for the fused score, the confidences and `changes`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.confidence import Calibration
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

# The part whose figures are each method's calibration.
CALIBRATION = "calibration"
# Beside the methods: for the fused score when each thing is one answer.
OF_THINGS = "aliases"


@dataclass(frozen=True)
class Rankings:
    """Imported vectors have no ``scales`` or ``prominence``."""

    artifact: Artifact

    @staticmethod
    def write(part: Part, **arrays: NDArray[Any]) -> None:
        """Write some of the arrays below, each under its attribute's name."""
        for name, values in arrays.items():
            part.array(name, values)

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        """For each base term, the target's id of the same spelling, or -1."""
        return self.artifact.array("same_in_target").read()

    @cached_property
    def groups(self) -> NDArray[np.int32]:
        """For each target term, a number that it shares with its variants."""
        return self.artifact.array("groups").read()

    @cached_property
    def scales(self) -> NDArray[np.float32]:
        """(target terms, channels): 1 ÷ the length over the shared contexts."""
        return self.artifact.array("scales").read()

    @cached_property
    def hubness(self) -> NDArray[np.float32]:
        """A part of the score, for each target term."""
        return self.artifact.array("hubness").read()

    @cached_property
    def prominence(self) -> NDArray[np.float32]:
        """A part of the score, for each target term."""
        return self.artifact.array("prominence").read()

    @cached_property
    def likeness(self) -> NDArray[np.float32]:
        """Each base term's likeness to its own spelling in the target, or NaN."""
        return self.artifact.array("likeness").read()

    def stored_answers(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The ids and confidences of a frequent term's first answers. Only format 1 has them."""
        ids, confidence = (self.artifact.array(f"table/{name}") for name in ("ids", "confidence"))
        return ids.take([term])[0], confidence.take([term])[0]

    def calibration(self, method: str) -> Calibration:
        return Calibration(*self.artifact.part_info(CALIBRATION)[method])
