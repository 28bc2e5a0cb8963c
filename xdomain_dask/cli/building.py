"""``xdomain build``, ``upgrade`` and ``prune``."""

from __future__ import annotations

import argparse
import re
from dataclasses import fields
from typing import Any

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.inspecting import describe
from xdomain_dask.cli.options import Args, Commands
from xdomain_dask.cli.output import records, write, write_json
from xdomain_dask.config import PRESETS, read_config
from xdomain_dask.errors import SettingsError
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.text.domains import list_names


def add_commands(commands: Commands) -> None:
    summary = "Build a study, or do what is missing, stale or damaged in an existing one."
    parser = options.add_command(commands, "build", build, summary)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or URLs")
    parser.add_argument("--store", required=True, metavar="URL", help="where to keep the study")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--add", action="store_true", help="keep the study's articles and settings, and add these"
    )
    _add_domains(parser.add_argument_group("domains"))
    _add_method(parser.add_argument_group("method"))
    _add_input(parser.add_argument_group("input"))
    options.add_cluster(parser)
    options.add_access(parser)

    summary = "Add to a study what this release makes and it lacks, with no input and no training."
    parser = options.add_question(commands, "upgrade", upgrade, summary)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options.add_cluster(parser)

    summary = "Free the space that a study keeps for the domains that have left it."
    parser = options.add_question(commands, "prune", prune, summary)
    parser.add_argument("--dry-run", action="store_true", help="only say what would be deleted")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _add_domains(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--period", action="append", metavar="YEARS", help="such as 1983-1991; repeat it")
    add("--every", metavar="5y", help="periods of this many years")
    add("--by", metavar="FIELD", help="a domain for each value of this field, such as country")
    add("--pair", action="append", metavar="BASE:TARGET", help="only these bridges; * is any")
    add("--vectors", action="append", metavar="NAME=FILE", help="a domain from ready vectors")


def _add_method(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--preset", choices=list(PRESETS), help="paper: to the letter; thorough: longer training")
    add("--config", metavar="FILE.toml", help="settings, which override the preset")
    add("--set", action="append", metavar="GROUP.NAME=VALUE", help="such as embeddings.epochs=20")
    add("--anchors", metavar="FILE", help="your own anchors: a base and a target term on each line")
    add("--joint", action="store_true", default=None, help="also build the baseline with no map")
    add("--refresh-phrases", action="store_true", help="learn phrases again, and so retrain")
    add("--until", metavar="STAGE", help="stop after this stage, such as corpus")
    add("--dry-run", action="store_true", help="only print each stage's tasks, memory and time")


def _add_input(group: argparse._ArgumentGroup) -> None:
    for field in fields(InputSettings):
        is_number = bool(re.match(r"(Annotated\[)?int\b", str(field.type)))
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            action="append" if isinstance(field.default, tuple) else "store",
            type=int if is_number else str,
            metavar="N" if is_number else field.name.rpartition("_")[2].upper(),
            help=field.metadata["help"],
        )
    group.add_argument("--drop-reprints", action="store_true", help="keep one of each exact text")
    group.add_argument(
        "--drop-repeated-lines",
        action="store_true",
        help="do not train on mastheads and other lines that many articles repeat",
    )
    group.add_argument(
        "--input-storage-option",
        action="append",
        metavar="KEY=VALUE",
        help="an fsspec option for the input, where it differs from the store's",
    )


def build(args: Args) -> None:
    result = xd.build(
        args.inputs or None,
        args.store,
        periods=args.period,
        every=args.every,
        by=args.by,
        pairs=args.pair,
        tokenizer=options.tokenizer(args),
        vectors=_vector_files(args.vectors or []),
        anchors=args.anchors,
        preset=args.preset,
        joint=args.joint,
        config=_config(args),
        add=args.add,
        until=args.until,
        dry_run=args.dry_run,
        refresh_phrases=args.refresh_phrases,
        workers=args.workers,
        scheduler=args.scheduler,
        storage_options=options.storage_options(args),
        input_storage_options=options.assignments(
            args.input_storage_option, "--input-storage-option"
        )
        or None,
        progress=not args.quiet,
    )
    if not args.dry_run:
        (write_json if args.json else _describe)(result.status())
        return
    if args.json:
        write_json(records(result.stages))
    else:
        write(str(result))
    result.check()


def upgrade(args: Args) -> None:
    study = xd.upgrade(
        args.store,
        tokenizer=options.tokenizer(args),
        workers=args.workers,
        scheduler=args.scheduler,
        storage_options=options.storage_options(args),
        progress=not args.quiet,
    )
    (write_json if args.json else _describe)(study.status())


def prune(args: Args) -> None:
    freed = xd.prune(
        args.store, dry_run=args.dry_run, storage_options=options.storage_options(args)
    )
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
        for group, values in layer.items():
            earlier = config.get(group, {})
            both_tables = isinstance(earlier, dict) and isinstance(values, dict)
            config[group] = earlier | values if both_tables else values
    return config
