"""``xdomain build``, ``annotate``, ``remove``, ``upgrade`` and ``prune``."""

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
from xdomain_dask.errors import SettingsError, counted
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
        help="prepare these bridges now, not on their first question; * is any",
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
    argument(
        "--encoder",
        metavar="MODEL_OR_FOLDER",
        help="a pretrained sentence encoder; a name on the Hugging Face Hub is downloaded",
    ),
    argument("--refresh-phrases", action="store_true", help="learn phrases again, and so retrain"),
    argument(
        "--until",
        metavar="STAGE",
        help="stop after this stage; counts gives first answers, with no training",
    ),
    argument(
        "--dry-run", action="store_true", help="only print each stage's tasks, memory and time"
    ),
)
INPUT_ACCESS = argument(
    "--input-storage-option",
    action="append",
    metavar="KEY=VALUE",
    help="an fsspec option for the input, where it differs from the store's",
)
INPUT = group(
    "input",
    argument(
        "--metadata",
        metavar="TABLE",
        help="a catalogue with the date and fields of each file, or none",
    ),
    *map(_input_flag, fields(InputSettings)),
    argument("--drop-reprints", action="store_true", help="keep one of each exact text"),
    argument(
        "--drop-repeated-lines",
        action="store_true",
        help="do not train on mastheads and other lines that many articles repeat",
    ),
    INPUT_ACCESS,
)


@command(
    "build",
    argument("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or URLs"),
    argument("--store", required=True, metavar="URL", help="where to keep the study"),
    argument(
        "--add", action="store_true", help="keep the study's articles and settings, and add these"
    ),
    argument("--replace", action="store_true", help="allow leaving out articles that it has"),
    JSON,
    DOMAINS,
    METHOD,
    INPUT,
    CLUSTER,
    ACCESS,
)
def build(args: Args) -> None:
    """Build a study, or do what is missing, stale or damaged in an existing one."""
    result = call(
        args,
        inputs=args.inputs or None,
        vectors=_vector_files(args.vectors or []),
        config=_config(args),
        input_storage_options=_input_options(args),
    )
    if not args.dry_run:
        (write_json if args.json else _describe)(result.status())
        return
    if args.json:
        write_json(records(result.stages))
    else:
        write(str(result))
    result.check()


@command(
    "annotate",
    STUDY,
    argument("table", metavar="TABLE", help="a CSV, TSV, xlsx, Parquet or JSON file of new fields"),
    argument("--on", action="append", metavar="FIELD", help="the column to join on; repeat it"),
    INPUT_ACCESS,
    JSON,
    CLUSTER,
)
def annotate(args: Args) -> None:
    """Add fields from a table to a study's articles, with no training."""
    report = call(args, input_storage_options=_input_options(args))
    if args.json:
        write_json(report)
        return
    write(f"Added {list_names(report['fields'])} to {counted(report['articles'], 'article')}.")
    if report["articles_without"]:
        write(f"The table has no row for {counted(report['articles_without'], 'article')}.")
    if unmatched := report["unmatched"]:
        write(f"Keys that matched nothing: {list_names(unmatched, 100)}.")


@command(
    "remove",
    STUDY,
    argument("ids", nargs="+", metavar="ID", help="the articles' ids, as results show them"),
    argument("--domain", metavar="A", help="where to look, if several domains have the id"),
    JSON,
    CLUSTER,
)
def remove(args: Args) -> None:
    """Take articles out of a study, with every trace of their text."""
    report = call(args)
    if args.json:
        write_json(report)
        return
    write(f"Removed {counted(len(report['removed']), 'article')}. Later builds leave them out.")
    if pruned := report["pruned_domains"]:
        write(f"Also deleted what the study kept of its former domains: {list_names(pruned)}.")
    write("\n".join(["What this cannot undo:", *(f"- {note}" for note in report["cannot_undo"])]))


@command(
    "upgrade",
    STUDY,
    argument("--out", metavar="URL", help="write the result here, and only read the original"),
    argument(
        "--out-storage-option",
        action="append",
        metavar="KEY=VALUE",
        help="an fsspec option for --out, where it differs from the store's",
    ),
    JSON,
    CLUSTER,
)
def upgrade(args: Args) -> None:
    """Bring a study from an earlier release to the current format, with no input or training."""
    access = options.assignments(args.out_storage_option, "--out-storage-option")
    study = call(args, out_storage_options=access or None)
    (write_json if args.json else _describe)(study.status())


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


def _input_options(args: Args) -> dict[str, Any] | None:
    return options.assignments(args.input_storage_option, "--input-storage-option") or None


def _describe(status: dict[str, Any]) -> None:
    write(describe(status))


def _vector_files(texts: list[str]) -> dict[str, str]:
    files = dict(options.split_assignment(text, "--vectors", "NAME=FILE") for text in texts)
    if len(files) < len(texts):
        raise SettingsError("Two --vectors have the same name. Give each domain its own.")
    return files


def _config(args: Args) -> dict[str, Any]:
    """The file, then ``--set``, then the flags."""
    values = {field.name: getattr(args, field.name) for field in fields(InputSettings)}
    flags = {
        "input": {name: value for name, value in values.items() if value is not None},
        "corpus": {
            name: True for name in ("drop_reprints", "drop_repeated_lines") if getattr(args, name)
        },
    }
    config = read_config(args.config) if args.config else {}
    for layer in (options.assignments(args.set, "--set"), flags):
        for name, changes in layer.items():
            earlier = config.get(name, {})
            both_tables = isinstance(earlier, dict) and isinstance(changes, dict)
            config[name] = earlier | changes if both_tables else changes
    return config
