"""The arguments that several commands share, and the API call that they add up to."""

from __future__ import annotations

import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

import xdomain_dask as xd
from xdomain_dask.cli.command import Args, Argument, argument, group, together
from xdomain_dask.errors import SettingsError, quoted

METHODS = ("fused", "cluster", "global", "joint")
QUERY_HELP = "words in a row, with * ? [ab] /regex/ {lemma} (a|b) NEAR/5 AND OR NOT; quote it"
FILTER_NAMES = (
    "years",
    "where",
    "near",
    "match_case",
    "containing",
    "own_words",
    "target_years",
    "target_where",
    "exclude_self",
)

ACCESS = group(
    "access",
    argument(
        "--storage-option",
        action="append",
        metavar="KEY=VALUE",
        help="an fsspec option, such as endpoint_url=http://localhost:9000; can be repeated",
    ),
    argument("--anon", action="store_true", help="use a public bucket with no credentials"),
    argument(
        "--tokenizer",
        metavar="NAME",
        help="standard, whitespace (for text already split), japanese, or your MODULE:FUNCTION",
    ),
)
STUDY = together(argument("store", metavar="STORE", help="the study's folder or URL"), ACCESS)
BRIDGE = together(
    argument("--base", required=True, metavar="A", help="the domain that you know"),
    argument("--target", required=True, metavar="B", help="the domain that you search"),
)
COUNT = argument("-k", type=int, metavar="N", help="how many results")
FILTERS = group(
    "filters",
    argument("--years", metavar="YEARS", help="only uses in these years, such as 1990-1991"),
    argument(
        "--where",
        action="append",
        metavar="FIELD=VALUE",
        help="only articles with this value (without it, for !=); * is any text; repeatable",
    ),
    argument("--near", metavar="QUERY", help="only uses within 15 words of this"),
    argument("--match-case", action="store_true", help="only uses written as typed"),
    argument("--containing", action="append", metavar="QUERY", help="only articles that hold this"),
    argument(
        "--no-copies",
        dest="copies",
        action="store_const",
        const=False,
        help="count near-duplicate articles once",
    ),
    argument("--own-words", action="store_true", help="leave out the turns of other speakers"),
)
TARGET_FILTERS = group(
    "filters on the answers",
    argument("--target-years", metavar="YEARS", help="judge the answers by these years alone"),
    argument("--target-where", action="append", metavar="FIELD=VALUE", help="or by these articles"),
    argument("--exclude-self", action="store_true", help="ask what else played the query's role"),
)
CLUSTER = group(
    "cluster",
    argument("--workers", type=int, metavar="N", help="local workers (default: all cores)"),
    argument("--scheduler", metavar="ADDRESS", help="use this running Dask cluster"),
    argument("--quiet", action="store_true", help="show no progress"),
)
JSON = argument("--json", action="store_true", help="print the result as JSON")


def output(printed: str = "a list of JSON objects", saved: str = "it") -> Argument:
    """The flags that :func:`output.show` obeys."""
    return together(
        argument("--json", action="store_true", help=f"print {printed}"),
        argument("--save", metavar="FILE", help=f"also write {saved} as .csv, .tsv or .xlsx"),
    )


OUTPUT = output()


def call(args: Args, **overrides: Any) -> Any:
    """Make the command's API call with each argument that it has a parameter for.

    A method is called on the study or bridge that the arguments name, with the filters.
    ``overrides`` are passed in place of the arguments of the same names, or besides them.
    """
    owner, _, name = args.command.api.rpartition(".")
    parameters = args.command.parameters
    values = {key: value for key, value in vars(args).items() if key in parameters}
    if owner:
        subject = open_bridge(args) if owner == "Bridge" else open_study(args)
        return getattr(subject, name)(**values | filters(args) | overrides)
    readers = {"tokenizer": tokenizer, "storage_options": storage_options, "progress": _progress}
    values |= {key: read(args) for key, read in readers.items() if key in parameters}
    return getattr(xd, name)(**values | overrides)


def _progress(args: Args) -> bool:
    return not getattr(args, "quiet", False)


def filters(args: Args) -> dict[str, Any]:
    """The filters that were given."""
    chosen = {
        name: value
        for name in FILTER_NAMES
        if (value := getattr(args, name, None)) not in (None, False)
    }
    return chosen | ({"copies": False} if getattr(args, "copies", None) is False else {})


def one_or_many(queries: list[str]) -> str | list[str]:
    """A single query as a string, for which the API leaves out the column ``query``."""
    return queries if len(queries) > 1 else queries[0]


def open_study(args: Args) -> xd.Study:
    """The study that the arguments name. It is opened once."""
    if "opened_study" not in args:
        access = {"storage_options": storage_options(args), "tokenizer": tokenizer(args)}
        args.opened_study = xd.open(args.store, **access)
    return args.opened_study


def open_bridge(args: Args) -> xd.Bridge:
    return open_study(args).bridge(args.base, args.target)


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
        for part in groups:
            if not isinstance(inner := inner.setdefault(part, {}), dict):
                raise SettingsError(f"{flag} gives {part} a value, and also {key}. Drop one.")
        try:
            inner[name] = json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            inner[name] = value
    return nested
