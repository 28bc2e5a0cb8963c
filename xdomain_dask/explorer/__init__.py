"""The explorer: a page for building a study, asking it and citing it, on the public API alone.

A `ViewState` describes a whole view. A module of `views` lays it out as parts, each of which is
one `Call` of the API, and `Site` renders them as HTML. `server` carries that to a browser's
window, and `component` to a notebook. What the researcher adds is kept by `notes`.
"""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted

if TYPE_CHECKING:
    from xdomain_dask.explorer.component import Explorer


def explore(
    study: xd.Study | None = None, address: str = "", *, notes: str | os.PathLike[str] | None = None
) -> Explorer:
    """The explorer, as a Panel component. It shows when it is the last line of a notebook's cell.

    Parameters
    ----------
    study
        From :func:`open` or :func:`build`. Without one, the page builds a study from files.
    address
        The view to start at: a bookmark of ``xdomain explore``, or an explorer's own ``address``.
    notes
        The JSON file for kept lines, notes, word lists, subcorpora and marks. By default each
        study has one in your own data folder.
    """
    if find_spec("panel") is None:
        raise SettingsError(
            "In a notebook the explorer needs Panel: pip install 'xdomain-dask[explore]'"
        )
    if not isinstance(study, xd.Study | None):
        raise SettingsError(f"explore needs a study, not {quoted(study)}. Pass xd.open(STORE).")
    if not isinstance(address, str):
        raise SettingsError(f"The address must be text, such as 'q=kids', not {quoted(address)}.")
    from xdomain_dask.explorer.component import in_notebook
    from xdomain_dask.explorer.site import Site

    return in_notebook(Site(study, notes), address.rpartition("#")[2])
