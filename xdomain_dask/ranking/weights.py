"""What each signal counts for. ``benchmarks/weights.py`` fits this table."""

from __future__ import annotations

from collections.abc import Mapping

# For a query that is an ordinary word, and for one that is a name.
WEIGHTS = {
    "map": (0.94, 0.9),
    "contexts near": (2.98, 3.02),
    "contexts before": (1.01, 1.0),
    "contexts after": (0.51, 0.49),
    "hubness": (-0.57, -0.57),
    "prominence": (0.04, 0.05),
    "few uses": (-1.27, -1.51),
    "scrap": (-0.37, -0.4),
    "induced": (-0.17, -0.15),
    "phrase for phrase": (0.64, 0.68),
    "capitals": (-0.1, -0.2),
    "person": (0.3, 0.32),
    "similar spelling": (0.77, 0.66),
    "shared words": (-0.73, -0.71),
    "spelling": (0.46, -0.16),
    "encoder": (0.55, 0.72),
    "cue": (0.38, 0.41),
    "concentration": (0.15, 0.16),
    "filtered contexts": (0.55, 0.59),
}
# What a field says of terms depends on the archive, so the calibration fits this one's weight.
FITTED_FOR_EACH_PAIR = "field spread"
# For a similarity that belongs to no one query, as in hubness.
NEUTRAL = {signal: sum(pair) / 2 for signal, pair in WEIGHTS.items()}


def weights_of(
    method: str, capitals: float, pair_weight: float | None, *, has_text: bool, has_map: bool
) -> Mapping[str, float]:
    """For a query with this share of capitals. A signal with no weight is not computed.

    The paper's methods use their map alone, and imported vectors have nothing to count.
    ``pair_weight`` is None while it is being fitted.
    """
    if method != "fused":
        return {"map": 1.0}
    if not has_text:
        return {signal: NEUTRAL[signal] for signal in ("map", "hubness")}
    weights = {signal: word + capitals * (name - word) for signal, (word, name) in WEIGHTS.items()}
    if not has_map:
        del weights["map"]
    return weights if pair_weight == 0 else {FITTED_FOR_EACH_PAIR: pair_weight or 0.0} | weights
