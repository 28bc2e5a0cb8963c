"""Commands about a study itself: status, verify and export."""

from __future__ import annotations

from typing import Any

from xdomain_dask.cli import options
from xdomain_dask.cli.options import Args, Commands
from xdomain_dask.cli.output import format_table, records, say, show, write, write_json
from xdomain_dask.errors import DamagedStoreError, NotBuiltError


def add_commands(commands: Commands) -> None:
    parser = options.add_question(commands, "status", status, "Show what a study holds.")
    parser.add_argument("--rejected", action="store_true", help="list every record set aside")
    options.add_output(parser)

    parser = options.add_question(commands, "verify", verify, "Check every stored object.")
    parser.add_argument("--json", action="store_true", help="print the faults as JSON")

    parser = options.add_question(commands, "export", export, "Write a domain's vectors to a file.")
    parser.add_argument("--domain", required=True, metavar="A")
    parser.add_argument("--into", metavar="B", help="map them into this domain first")
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="word2vec text; or .bin, .csv, .tsv, .xlsx"
    )


def status(args: Args) -> None:
    study = options.open_study(args)
    if args.rejected or args.save:
        show(study.rejected(), args)
    elif args.json:
        write_json(study.status())
    else:
        write(describe(study.status()))
        if study.status()["rejected"]:
            write("\n" + format_table(study.rejected().head(5)))


def describe(status: dict[str, Any]) -> str:
    import pandas as pd

    state = "complete" if status["complete"] else f"not complete ({_done(status['stages'])})"
    bridges = len(status["bridges"])
    lines = [
        f"{status['url']}: {state}" + f", {bridges} bridge{'s' * (bridges != 1)}" * bool(bridges)
    ]
    if rebuild := status["unfinished_rebuild"]:
        lines.append(f"A rebuild is running or has stopped ({_done(rebuild['stages'])}).")
    if status["domains"]:
        domains = pd.DataFrame.from_dict(status["domains"], orient="index").astype("Int64")
        columns = [name for name in ("articles", "tokens", "terms", "reprints") if name in domains]
        lines += ["", format_table(domains[columns].reset_index(names="domain"))]
    if status["read"]:
        lines += [
            "",
            f"{status['read']:,} records read: {status['kept']:,} kept, {status['outside']:,} "
            f"outside every domain, {sum(status['rejected'].values()):,} set aside",
            *(f"  {count:,} {reason}" for reason, count in status["rejected"].items()),
        ]
    if skipped := list(status["skipped_files"].items()):
        lines.append(f"{len(skipped):,} files skipped" + ", such as" * (len(skipped) > 5))
        lines += [f"  {name}: {reason}" for name, reason in skipped[:5]]
    return "\n".join(lines)


def _done(stages: list[str]) -> str:
    return f"finished: {', '.join(stages) or 'no stage'}"


def verify(args: Args) -> None:
    study = options.open_study(args)
    faults = study.verify()
    if args.json:
        write_json(records(faults))
    elif len(faults):
        write(format_table(faults, widest=1000))
    if len(faults):
        raise DamagedStoreError(
            f"{study.url} has {len(faults):,} damaged object{'s' * (len(faults) > 1)}, first "
            f"{faults['object'][0]}. Run its build command again to repair it."
        )
    if not study.complete:
        raise NotBuiltError(
            f"What {study.url} holds is intact, but not complete. Run its build command again."
        )
    say(f"{study.url}: every object is intact")


def export(args: Args) -> None:
    options.open_study(args).export(args.domain, args.out, into=args.into)
    say(f"Wrote {args.out}")
