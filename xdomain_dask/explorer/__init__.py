"""The explorer: a page for asking a study and reading the evidence, on the public API alone.

An `ViewState` holds a whole view. `views` lays it out as parts, each of which is one `Call` of the
API, `Site` renders them as HTML, and the Panel component in `component` carries that to a browser.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted

if TYPE_CHECKING:
    from xdomain_dask.explorer.component import Explorer


def explore(study: xd.Study, address: str = "") -> Explorer:
    """The explorer, as a Panel component. It shows when it is the last line of a notebook's cell.

    Parameters
    ----------
    study
        From :func:`open` or :func:`build`.
    address
        The view to start at: a bookmark of ``xdomain explore``, or an explorer's own ``address``.
    """
    if find_spec("panel") is None:
        raise SettingsError(
            "In a notebook the explorer needs Panel: pip install 'xdomain-dask[explore]'"
        )
    if not isinstance(study, xd.Study):
        raise SettingsError(f"explore needs a study, not {quoted(study)}. Pass xd.open(STORE).")
    if not isinstance(address, str):
        raise SettingsError(f"The address must be text, such as 'q=kids', not {quoted(address)}.")
    from xdomain_dask.explorer.component import in_notebook
    from xdomain_dask.explorer.site import Site

    return in_notebook(Site(study), address.rpartition("#")[2])
