"""Commands about a study itself: status, verify and export."""

from __future__ import annotations

from collections import Counter
from typing import Any

from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import (
    STUDY,
    call,
)
from xdomain_dask.cli.output import cited, format_table, records, save, say, show, write, write_json
from xdomain_dask.errors import DamagedStoreError, NotBuiltError, counted, quoted


@command(
    "Study.status",
    STUDY,
    argument("--rejected", action="store_true", help="list every record set aside"),
    options.output("one JSON object, or with --rejected a list", "the records that were set aside"),
)
def status(args: Args) -> None:
    """Show what a study holds."""
    study = options.open_study(args)
    if args.rejected:
        show(study.rejected(), args)
        return
    if args.save:
        save(study.rejected(), args)
    if args.json:
        write_json(study.status())
    else:
        write(describe(study.status()))
        if study.status()["rejected"]:
            write("\n" + format_table(study.rejected().head(5)))


def describe(status: dict[str, Any]) -> str:
    import pandas as pd

    state = "complete" if status["complete"] else f"not complete ({_done(status['stages'])})"
    bridges = len(status["bridges"])
    lines = [f"{status['url']}: {state}" + f", {counted(bridges, 'bridge')}" * bool(bridges)]
    if status["has_counterparts"] and not status["complete"]:
        lines.append("It finds counterparts and searches already. A plain build adds the rest.")
    if rebuild := status["unfinished_rebuild"]:
        lines.append(f"A rebuild is running or has stopped ({_done(rebuild['stages'])}).")
    if status["domains"]:
        domains = pd.DataFrame.from_dict(status["domains"], orient="index")
        columns = [name for name in ("articles", "tokens", "terms", "reprints") if name in domains]
        lines += ["", format_table(domains[columns].astype("Int64").reset_index(names="domain"))]
    lines += _repeated_lines(status["domains"])
    if retired := status["retired_domains"]:
        lines += ["", f"Kept, though no longer in the study: {', '.join(retired)}."]
        lines.append("`xdomain prune` frees their space.")
    if status["read"]:
        lines += [
            "",
            f"{status['read']:,} records read: {status['kept']:,} kept, {status['outside']:,} "
            f"outside every domain, {sum(status['rejected'].values()):,} set aside",
            *(f"  {count:,} {reason}" for reason, count in status["rejected"].items()),
        ]
    if removed := status.get("removed"):
        lines.append(f"Not counted: {counted(removed, 'article')} that `xdomain remove` took out")
    if skipped := list(status["skipped_files"].items()):
        lines.append(f"{counted(len(skipped), 'file')} skipped" + ", such as" * (len(skipped) > 5))
        lines += [f"  {name}: {reason}" for name, reason in skipped[:5]]
    return "\n".join(lines)


def _repeated_lines(domains: dict[str, dict[str, Any]]) -> list[str]:
    articles: Counter[str] = Counter()
    for domain in domains.values():
        articles.update({row["line"]: row["articles"] for row in domain.get("repeated_lines", [])})
    if not articles:
        return []
    left_out = any("repeated_tokens" in domain for domain in domains.values())
    fate = "left out of training" if left_out else "build --drop-repeated-lines trains without them"
    rows = (f"  {count:,} × {quoted(line)}" for line, count in articles.most_common(5))
    return ["", f"Lines that many articles repeat ({fate}):", *rows]


def _done(stages: list[str]) -> str:
    return f"finished: {', '.join(stages) or 'no stage'}"


@command("Study.verify", STUDY, options.output("the faults as JSON", "the faults"))
def verify(args: Args) -> None:
    """Check every stored object."""
    study = options.open_study(args)
    faults = study.verify()
    save(cited(faults, study, "verify"), args)
    if args.json:
        write_json(records(faults))
    elif len(faults):
        write(format_table(faults, widest=1000))
    if len(faults):
        from xdomain_dask.store.edits import EDITS, EDITS_REMEDY

        first = faults["object"][0]
        remedy = EDITS_REMEDY if first == EDITS else "Run its build command again to repair it."
        raise DamagedStoreError(
            f"{study.url} has {counted(len(faults), 'damaged object')}, first {first}. {remedy}"
        )
    if not study.complete:
        raise NotBuiltError(
            f"What {study.url} holds is intact, but not complete. Run its build command again."
        )
    say(f"{study.url}: every object is intact")


@command(
    "Study.export",
    STUDY,
    argument("--domain", required=True, metavar="A"),
    argument("--into", metavar="B", help="map them into this domain first"),
    argument(
        "--out", required=True, metavar="FILE", help="word2vec text; or .bin, .csv, .tsv, .xlsx"
    ),
)
def export(args: Args) -> None:
    """Write a domain's vectors to a file."""
    call(args)
    say(f"Wrote {args.out}")
