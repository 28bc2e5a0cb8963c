"""``xdomain build``, ``upgrade`` and ``prune``."""

from __future__ import annotations

import re
from dataclasses import Field, fields
from typing import Any

from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, Argument, argument, command, group
from xdomain_dask.cli.inspecting import describe
from xdomain_dask.cli.options import (
    ACCESS,
    CLUSTER,
    JSON,
    STUDY,
    call,
)
from xdomain_dask.cli.output import records, write, write_json
from xdomain_dask.config import PRESETS, read_config
from xdomain_dask.errors import SettingsError
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.text.domains import list_names


def _input_flag(field: Field[Any]) -> Argument:
    is_number = bool(re.match(r"(Annotated\[)?int\b", str(field.type)))
    return argument(
        f"--{field.name.replace('_', '-')}",
        action="append" if isinstance(field.default, tuple) else "store",
        type=int if is_number else str,
        metavar="N" if is_number else field.name.rpartition("_")[2].upper(),
        help=field.metadata["help"],
    )


DOMAINS = group(
    "domains",
    argument(
        "--period",
        dest="periods",
        action="append",
        metavar="YEARS",
        help="such as 1983-1991; repeat it",
    ),
    argument("--every", metavar="5y", help="periods of this many years"),
    argument(
        "--by", metavar="FIELD", help="a domain for each value of this field, such as country"
    ),
    argument(
        "--pair",
        dest="pairs",
        action="append",
        metavar="BASE:TARGET",
        help="only these bridges; * is any",
    ),
    argument("--vectors", action="append", metavar="NAME=FILE", help="a domain from ready vectors"),
)
METHOD = group(
    "method",
    argument(
        "--preset", choices=list(PRESETS), help="paper: to the letter; thorough: longer training"
    ),
    argument("--config", metavar="FILE.toml", help="settings, which override the preset"),
    argument(
        "--set", action="append", metavar="GROUP.NAME=VALUE", help="such as embeddings.epochs=20"
    ),
    argument(
        "--anchors", metavar="FILE", help="your own anchors: a base and a target term on each line"
    ),
    argument("--joint", action="store_true", help="also build the baseline with no map"),
    argument("--refresh-phrases", action="store_true", help="learn phrases again, and so retrain"),
    argument("--until", metavar="STAGE", help="stop after this stage, such as corpus"),
    argument(
        "--dry-run", action="store_true", help="only print each stage's tasks, memory and time"
    ),
)
INPUT = group(
    "input",
    *map(_input_flag, fields(InputSettings)),
    argument("--drop-reprints", action="store_true", help="keep one of each exact text"),
    argument(
        "--drop-repeated-lines",
        action="store_true",
        help="do not train on mastheads and other lines that many articles repeat",
    ),
    argument(
        "--input-storage-option",
        action="append",
        metavar="KEY=VALUE",
        help="an fsspec option for the input, where it differs from the store's",
    ),
)


@command(
    "build",
    argument("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or URLs"),
    argument("--store", required=True, metavar="URL", help="where to keep the study"),
    argument(
        "--add", action="store_true", help="keep the study's articles and settings, and add these"
    ),
    JSON,
    DOMAINS,
    METHOD,
    INPUT,
    CLUSTER,
    ACCESS,
)
def build(args: Args) -> None:
    """Build a study, or do what is missing, stale or damaged in an existing one."""
    input_access = options.assignments(args.input_storage_option, "--input-storage-option")
    result = call(
        args,
        inputs=args.inputs or None,
        vectors=_vector_files(args.vectors or []),
        config=_config(args),
        input_storage_options=input_access or None,
    )
    if not args.dry_run:
        (write_json if args.json else _describe)(result.status())
        return
    if args.json:
        write_json(records(result.stages))
    else:
        write(str(result))
    result.check()


@command("upgrade", STUDY, JSON, CLUSTER)
def upgrade(args: Args) -> None:
    """Add to a study what this release makes and it lacks, with no input and no training."""
    (write_json if args.json else _describe)(call(args).status())


@command(
    "prune",
    STUDY,
    argument("--dry-run", action="store_true", help="only say what would be deleted"),
    JSON,
)
def prune(args: Args) -> None:
    """Free the space that a study keeps for the domains that have left it."""
    freed = call(args)
    if args.json:
        write_json(freed)
    elif freed["artifacts"]:
        did = "Would free" if args.dry_run else "Freed"
        whose = list_names(freed["domains"]) or "earlier builds"
        write(f"{did} {freed['bytes'] / 1e6:,.1f} MB, kept for {whose}.")
    else:
        write("Nothing to free: the study keeps no domain that has left it.")


def _describe(status: dict[str, Any]) -> None:
    write(describe(status))


def _vector_files(texts: list[str]) -> dict[str, str]:
    files = dict(options.split_assignment(text, "--vectors", "NAME=FILE") for text in texts)
    if len(files) < len(texts):
        raise SettingsError("Two --vectors have the same name. Give each domain its own.")
    return files


def _config(args: Args) -> dict[str, Any]:
    """The file, then ``--set``, then the flags."""
    given = {field.name: getattr(args, field.name) for field in fields(InputSettings)}
    flags = {
        "input": {name: value for name, value in given.items() if value is not None},
        "corpus": {
            name: True for name in ("drop_reprints", "drop_repeated_lines") if getattr(args, name)
        },
    }
    config = read_config(args.config) if args.config else {}
    for layer in (options.assignments(args.set, "--set"), flags):
        for name, values in layer.items():
            earlier = config.get(name, {})
            both_tables = isinstance(earlier, dict) and isinstance(values, dict)
            config[name] = earlier | values if both_tables else values
    return config
