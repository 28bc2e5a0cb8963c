"""The one way in which the public API checks a count or a range."""

from __future__ import annotations

import math
from numbers import Integral, Real

from xdomain_dask.errors import SettingsError, quoted


def check_count(value: object, name: str = "k", *, least: int = 1) -> None:
    """Refuse all but a whole number of ``least`` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingsError(f"{name} must be a whole number, {least} or more, not {quoted(value)}.")


def check_range(value: object, name: str, least: float = 0, most: float = math.inf) -> None:
    """Refuse all but a finite number from ``least`` to ``most``."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(number := float(value)) and least <= number <= most):  # type: ignore[arg-type]
        wanted = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise SettingsError(f"{name} must be {wanted}, not {quoted(value)}.")
