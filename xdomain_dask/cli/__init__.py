"""The ``xdomain`` command: parse arguments, call the public API, print."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xdomain_dask.cli.command import Command, CommandParser
from xdomain_dask.cli.output import say
from xdomain_dask.errors import XDomainError, XDomainWarning
from xdomain_dask.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    args = parser.parse_args(arguments)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return 2
    # A job scheduler's stop should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _plain_warnings(), _notices_shown():
            code = args.run(args) or 0
        sys.stdout.flush()
    except XDomainError as error:
        say(f"xdomain: {error}")
        return 1
    except KeyboardInterrupt:
        say("xdomain: interrupted. The same command goes on from here.")
        return 130
    except BrokenPipeError:  # As in `xdomain ... | head`. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xdomain",
        description="Find the counterparts of terms and documents across periods and places.",
        epilog="Start with `xdomain demo`. `xdomain COMMAND --help` explains each command.",
    )
    parser.add_argument("--version", action="version", version=f"xdomain {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", parser_class=CommandParser)
    for name, command in sorted(find_commands().items()):
        summary = command.run.__doc__
        choices.add_parser(name, help=summary, description=summary, command=command)
    return parser


def find_commands() -> dict[str, Command]:
    """Every command that a module of this folder declares, by name."""
    names = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    values = (
        value for module in map(importlib.import_module, names) for value in vars(module).values()
    )
    return {value.run.__name__: value for value in values if isinstance(value, Command)}


@contextmanager
def _notices_shown() -> Iterator[None]:
    """Tell someone at a terminal why a first question takes a while."""
    logger, handler = logging.getLogger("xdomain_dask"), logging.StreamHandler()
    if sys.stderr.isatty():
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each of our warnings as one line, with no file name or source."""
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, XDomainWarning):
            say(f"warning: {message}")
        else:
            show_others(message, category, *where, **more)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = show_others
