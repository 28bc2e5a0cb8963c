"""A command and its Python call have the same defaults."""

import argparse
import inspect
from operator import attrgetter

import pytest

import xdomain_dask as xd
from xdomain_dask.cli import find_commands, make_parser

COMMANDS = {name: command for name, command in find_commands().items() if command.api}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_defaults_of_its_python_call(name):
    declared = argparse.ArgumentParser()
    COMMANDS[name].arguments(declared)
    required = [action for action in declared._actions if action.required and action.nargs != "*"]
    required += [g._group_actions[0] for g in declared._mutually_exclusive_groups if g.required]
    words = [word for action in required for word in (*action.option_strings[:1], "1")]
    args = make_parser().parse_args([name, *words])

    parameters = inspect.signature(attrgetter(COMMANDS[name].api)(xd)).parameters
    for action in declared._actions:
        if action.option_strings and action not in required and action.dest in parameters:
            assert not action.default, f"{action.dest} has a default of its own, which is ignored"
            assert getattr(args, action.dest) == parameters[action.dest].default


def test_the_help_shows_the_default_of_the_python_call(capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args(["report", "--help"])
    default = inspect.signature(xd.Study.report).parameters["k"].default
    assert f"how many results (default: {default})" in " ".join(capsys.readouterr().out.split())
