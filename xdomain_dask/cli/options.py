"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import json
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

Args = argparse.Namespace
METHODS = ("fused", "cluster", "global", "joint")
QUERY_HELP = "words in a row, a start such as immigra*, or several with |; quote it"


def add_command(
    commands: Commands, name: str, run: Callable[[Args], int | None], summary: str
) -> argparse.ArgumentParser:
    # An abbreviation would break as soon as a later flag shares its start.
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(run=run)
    return parser


def add_question(
    commands: Commands, name: str, run: Callable[[Args], int | None], summary: str
) -> argparse.ArgumentParser:
    """A command whose first argument is a study."""
    parser = add_command(commands, name, run, summary)
    parser.add_argument("store", metavar="STORE", help="the study's folder or URL")
    add_access(parser)
    return parser


def add_access(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("access")
    group.add_argument(
        "--storage-option",
        action="append",
        metavar="KEY=VALUE",
        help="an fsspec option, such as endpoint_url=http://localhost:9000; can be repeated",
    )
    group.add_argument(
        "--anon", action="store_true", help="use a public bucket with no credentials"
    )
    group.add_argument(
        "--tokenizer",
        metavar="NAME",
        help="standard, whitespace (for text already split), japanese, or your MODULE:FUNCTION",
    )


def add_bridge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", required=True, metavar="A", help="the domain that you know")
    parser.add_argument("--target", required=True, metavar="B", help="the domain that you search")


def add_count(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "-k", type=int, default=default, metavar="N", help=f"how many results (default {default})"
    )


def add_filters(parser: argparse.ArgumentParser, *, target: bool = False) -> None:
    """The flags that :func:`filters` reads."""
    add = parser.add_argument_group("filters").add_argument
    add("--years", metavar="YEARS", help="only uses in these years, such as 1990 or 1990-1991")
    add(
        "--where",
        action="append",
        metavar="FIELD=VALUE",
        help="only in articles with this value, in any case, with * for any text; can be repeated",
    )
    add("--near", metavar="QUERY", help="only uses within 15 words of this")
    add("--match-case", action="store_true", help="only uses written as typed")
    if target:
        add("--target-years", metavar="YEARS", help="judge the answers by these years alone")
        add("--target-where", action="append", metavar="FIELD=VALUE", help="or by these articles")
        add("--exclude-self", action="store_true", help="ask what else played the query's role")


def filters(args: Args) -> dict[str, Any]:
    names = "years", "where", "near", "match_case", "target_years", "target_where", "exclude_self"
    return {name: v for name in names if (v := getattr(args, name, None)) not in (None, False)}


def add_output(
    parser: argparse.ArgumentParser, printed: str = "a list of JSON objects", saved: str = "it"
) -> None:
    """The flags that :func:`output.show` obeys."""
    parser.add_argument("--json", action="store_true", help=f"print {printed}")
    parser.add_argument("--save", metavar="FILE", help=f"also write {saved} as .csv, .tsv or .xlsx")


def add_cluster(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cluster")
    group.add_argument(
        "--workers", type=int, metavar="N", help="local workers (default: all cores)"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="use this running Dask cluster")
    group.add_argument("--quiet", action="store_true", help="show no progress")


def open_study(args: Args) -> xd.Study:
    return xd.open(args.store, storage_options=storage_options(args), tokenizer=tokenizer(args))


def storage_options(args: Args) -> dict[str, Any] | None:
    options = assignments(args.storage_option, "--storage-option")
    return options | ({"anon": True} if args.anon else {}) or None


def storage_options_for(url: str, args: Args) -> dict[str, Any] | None:
    """The command's storage options, unless they are for another kind of store."""
    from xdomain_dask.urls import protocol_of

    return storage_options(args) if protocol_of(args.store) in ("file", protocol_of(url)) else None


def tokenizer(args: Args) -> Any:
    if ":" not in (args.tokenizer or ""):
        return args.tokenizer
    sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(args.tokenizer)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(
            f"Cannot import the tokenizer {quoted(args.tokenizer)}: {error}. "
            "Write it as MODULE:FUNCTION."
        ) from None


def split_assignment(text: str, flag: str, form: str = "KEY=VALUE") -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not key or not value:
        # The text is left out, since it may be a secret.
        raise SettingsError(f"Each {flag} must be written as {form}.")
    return key, value


def assignments(texts: Sequence[str] | None, flag: str) -> dict[str, Any]:
    """``a.b=1`` as ``{"a": {"b": 1}}``. A value is JSON if it can be, and else text."""
    nested: dict[str, Any] = {}
    for text in texts or ():
        key, value = split_assignment(text, flag)
        *groups, name = key.split(".")
        inner = nested
        for group in groups:
            if not isinstance(inner := inner.setdefault(group, {}), dict):
                raise SettingsError(f"{flag} gives {group} a value, and also {key}. Drop one.")
        try:
            inner[name] = json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            inner[name] = value
    return nested
