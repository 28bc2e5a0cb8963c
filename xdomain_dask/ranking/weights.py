"""What each signal counts for. ``benchmarks/weights.py`` fits this table."""

from __future__ import annotations

from collections.abc import Mapping

# For a query that is an ordinary word, and for one that is a name.
WEIGHTS = {
    "map": (1.0, 1.0),
    "contexts near": (3.0, 3.0),
    "contexts before": (1.0, 1.0),
    "contexts after": (0.5, 0.5),
    "hubness": (-0.6, -0.6),
    "prominence": (0.08, 0.08),
    "few uses": (-1.5, -1.5),
    "rarity": (-0.08, -0.08),
    "scrap": (-0.5, -0.5),
    "spelling": (0.2, 0.2),
    "mentioned": (0.3, 0.3),
    "concentration": (0.2, 0.2),
    "filtered contexts": (0.5, 0.5),
}
# For a similarity that belongs to no one query, as in hubness.
NEUTRAL = {signal: sum(pair) / 2 for signal, pair in WEIGHTS.items()}


def weights_of(method: str, capitals: float, *, has_text: bool) -> Mapping[str, float]:
    """For a query with this share of capitals. A signal with no weight is not computed.

    The paper's methods use their map alone, and imported vectors have nothing to count.
    """
    if method != "fused":
        return {"map": 1.0}
    if not has_text:
        return {signal: NEUTRAL[signal] for signal in ("map", "hubness")}
    return {signal: word + capitals * (name - word) for signal, (word, name) in WEIGHTS.items()}
