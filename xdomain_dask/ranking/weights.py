"""What each signal counts for. A signal with no weight under a method is not computed."""

from __future__ import annotations

from collections.abc import Mapping

FUSED = {
    "map": 1.0,
    "contexts near": 3.0,
    "contexts before": 1.0,
    "contexts after": 0.5,
    "hubness": -0.6,
    "prominence": 0.08,
    "few uses": -1.5,
    "rarity": -0.08,
    "spelling": 0.2,
    "heading": -0.3,
    "mentioned": 0.3,
    "concentration": 0.2,
    "filtered contexts": 0.5,
}


def weights_of(method: str, *, has_text: bool) -> Mapping[str, float]:
    """The paper's methods use their map alone, and imported vectors have nothing to count."""
    if method != "fused":
        return {"map": 1.0}
    return FUSED if has_text else {name: FUSED[name] for name in ("map", "hubness")}
