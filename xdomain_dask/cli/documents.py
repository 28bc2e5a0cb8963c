"""Commands about whole documents: similar and compare."""

from __future__ import annotations

from xdomain_dask.cli.options import Commands


def add_commands(commands: Commands) -> None:
    pass
