"""How a command is declared, and how it takes its defaults from the Python API.

A command is one decorated function, in any module of this folder::

    @command("Study.search", STUDY, argument("text"), COUNT, FILTERS, OUTPUT)
    def search(args: Args) -> None:
        '''Find the articles that best match some words.'''
        show(call(args), args)

The function's name is the command's, and its docstring is the help. An argument that is named
like a parameter of the API call has that parameter's default, so the two cannot differ.
"""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import xdomain_dask as xd

Args = argparse.Namespace
Run = Callable[[Args], int | None]
Argument = Callable[[Any], object]  # Adds itself to a parser, or to one of its groups.


def argument(*names: str, **settings: Any) -> Argument:
    """One positional argument or flag, written as for ``ArgumentParser.add_argument``."""
    return lambda parser: parser.add_argument(*names, **settings)


def together(*arguments: Argument) -> Argument:
    """Several arguments as one, for commands to share."""
    return lambda parser: [add(parser) for add in arguments]


def group(title: str, *arguments: Argument) -> Argument:
    """Flags that the help lists under one heading."""
    return lambda parser: together(*arguments)(parser.add_argument_group(title))


def one_of(*arguments: Argument) -> Argument:
    """Flags of which exactly one must be given."""
    return lambda parser: together(*arguments)(parser.add_mutually_exclusive_group(required=True))


@dataclass(frozen=True)
class Command:
    run: Run
    api: str | None
    arguments: Argument

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """The parameters of the API call. Reading them imports that part of the package."""
        return inspect.signature(attrgetter(self.api)(xd)).parameters if self.api else {}

    @property
    def defaults(self) -> dict[str, Any]:
        return {n: p.default for n, p in self.parameters.items() if p.default is not p.empty}


def command(api: str | None, *arguments: Argument) -> Callable[[Run], Command]:
    """Declare a command. ``api`` names its call, such as ``"build"`` or ``"Study.search"``."""
    return lambda run: Command(run, api, together(*arguments))


class CommandParser(argparse.ArgumentParser):
    """One command's parser. It reads the API's defaults only when its command is chosen."""

    def __init__(self, *, command: Command, **settings: Any) -> None:
        # An abbreviation would break as soon as a later flag shares its start.
        super().__init__(allow_abbrev=False, **settings)
        self.set_defaults(run=command.run, command=command)
        self.command = command
        command.arguments(self)

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        defaults = self.command.defaults
        actions = [action for action in self._actions if action.dest in defaults]
        for action in actions:
            _adopt_default(action, defaults[action.dest])
        parsed, rest = super().parse_known_args(args, namespace)  # type: ignore[arg-type,unused-ignore]
        # The defaults are filled in afterwards, since argparse would append to them.
        for action in actions:
            if getattr(parsed, action.dest) is None:
                setattr(parsed, action.dest, defaults[action.dest])
        return parsed, rest


def _adopt_default(action: argparse.Action, default: Any) -> None:
    action.default = None
    if type(default) in (int, float):
        action.type = action.type or type(default)
    if type(default) in (int, float, str):
        note = f" (default: {default})".replace("%", "%%")
        action.help = (action.help or "").removesuffix(note) + note
