"""Commands about the text itself: subcorpora, counts, lines, collocates and keywords."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, Argument, argument, command, group
from xdomain_dask.cli.options import COUNT, FILTERS, OUTPUT, QUERY_HELP, STUDY, call
from xdomain_dask.cli.output import aligned, cited, format_table, save, say, show, write, write_json
from xdomain_dask.errors import SettingsError, counted

if TYPE_CHECKING:
    import pandas as pd

QUERY = argument("query", metavar="QUERY", help=QUERY_HELP)
DOMAINS = argument("--domain", action="append", metavar="A", help="only this domain; repeatable")
LENGTH = argument("-n", "--n", metavar="N", help="how many words each term has")
SCAN = group(
    "cluster",
    argument("--workers", type=int, metavar="N", help="scan the text on so many local workers"),
    argument("--scheduler", metavar="ADDRESS", help="scan it on this running Dask cluster"),
)
_SIDE_FLAGS = {"years": "YEARS", "where": "FIELD=VALUE", "containing": "QUERY"}


def window(text: str) -> list[int]:
    """One number of words, or two with a comma between them."""
    return [int(number) for number in text.split(",")]


def _side(name: str, title: str) -> Argument:
    """The flags that say one of the two subcorpora of a comparison."""
    flags = [
        argument(f"--{name}-{flag}", action="append", metavar=value, help=f"as --{flag}")
        for flag, value in _SIDE_FLAGS.items()
    ]
    domains = argument(f"--{name}", action="append", metavar="DOMAIN", help="as --domain")
    return group(title, domains, *flags)


def _read_side(args: Args, name: str, domains: list[str] | None = None) -> Any:
    """The subcorpus that a :func:`_side`'s flags say, in ``domains`` unless they name others."""
    filters = {flag: getattr(args, f"{name}_{flag}") for flag in _SIDE_FLAGS}
    if not any(filters.values()):
        return getattr(args, name)
    return options.open_study(args).select(getattr(args, name) or domains, **filters)


@contextmanager
def _cluster(args: Args) -> Iterator[None]:
    """Make the cluster that the flags name the current one, if they name any."""
    if args.workers is None and args.scheduler is None:
        yield
        return
    from xdomain_dask.execution.cluster import Cluster
    from xdomain_dask.store.objects import Objects

    store = Objects.at(args.store, options.storage_options(args))
    cluster = Cluster(store, workers=args.workers, scheduler=args.scheduler, tell=say)
    with cluster, cluster.client.as_current():
        yield


@command("Study.select", STUDY, DOMAINS, FILTERS, options.output("one JSON object", "its articles"))
def select(args: Args) -> None:
    """Print a subcorpus's definition and size. Every question takes the same flags."""
    if args.near or args.match_case:
        raise SettingsError("--near and --match-case choose a query's uses. Try --containing.")
    part = call(args)
    if args.save:
        save(part.headings(), args)
    sizes = {name: getattr(part, name) for name in ("domains", "years", "articles", "words")}
    if args.json:
        write_json({"definition": str(part), **sizes})
    else:
        size = f"{counted(part.articles, 'article')}, {counted(part.words, 'word')}"
        write(f"{part}\n{size}" + f", of {part.years}" * bool(part.years))
    for note in part.remarks()["notes"]:
        say(note)


@command("Study.fields", STUDY, DOMAINS, OUTPUT)
def fields(args: Args) -> None:
    """List the fields that --where, --per and --fields can name, with their commonest values."""
    show(call(args), args)


@command(
    "Study.frequency",
    STUDY,
    argument("queries", nargs="+", metavar="QUERY", help=QUERY_HELP),
    argument("--per", "--by", help="domain, day, month, year, decade, turn_speaker or a field"),
    argument("--plot", metavar="FILE", help="also draw it, as .png, .svg or .pdf"),
    DOMAINS,
    FILTERS,
    OUTPUT,
    SCAN,
)
def frequency(args: Args) -> None:
    """Count how often queries are used, by domain, time, field or speaker."""
    with _cluster(args):
        table = call(args, queries=options.one_or_many(args.queries))
    if args.plot:
        from xdomain_dask.display.exports import export_picture
        from xdomain_dask.display.plots.frequency import draw_frequency

        access = options.storage_options_for(args.plot, args)
        export_picture(args.plot, draw_frequency(table, args.per), access)
    show(table, args)


@command(
    "Study.concordance",
    STUDY,
    QUERY,
    COUNT,
    argument("--all", action="store_true", help="every line; with --save, straight to the file"),
    argument(
        "--sort",
        choices=["date", "left", "right", "random"],
        help="by date, by the words to one side, or a sample from all over",
    ),
    argument("--width", metavar="N", help="characters on each side"),
    argument(
        "--fields",
        "--field",
        action="extend",
        nargs="+",
        metavar="FIELD",
        help="further columns, such as speaker or turn_speaker",
    ),
    argument("--sample", type=int, metavar="N", help="sort only so many uses, drawn at random"),
    argument("--seed", metavar="N", help="the same seed draws the same sample"),
    argument("--offset", metavar="N", help="skip so many lines"),
    DOMAINS,
    FILTERS,
    OUTPUT,
    SCAN,
)
def concordance(args: Args) -> None:
    """List a query's uses, each with its line and its article's id."""
    args.k = None if args.all else args.k
    args.fields = [name for names in args.fields for name in names.split(",")]
    with _cluster(args):
        if args.all and args.save and not args.json:
            names = args.command.parameters.keys() & vars(args).keys()
            arguments = {name: getattr(args, name) for name in names} | options.filters(args)
            batches = options.open_study(args).iter_concordance(**arguments)
            xd.save(
                batches, args.save, storage_options=options.storage_options_for(args.save, args)
            )
            return
        table = call(args)
    show(table, args, _format_lines)
    say(f"{counted(table.attrs['uses'], 'use')} in {counted(table.attrs['articles'], 'article')}")


def _format_lines(table: pd.DataFrame) -> str:
    # Lines, so that what stood against the match, such as a comma, still does.
    befores = aligned(table["before"].tolist(), to_right=True)
    lines = map("".join, zip(befores, table["match"], table["after"], strict=True))
    headings = format_table(
        table[["date", "id", *table.columns[table.columns.get_loc("after") + 1 :]]]
    ).split("\n")
    rows = zip(aligned(headings), ["", *lines], strict=True)
    return "\n".join(f"{heading}  {line}".rstrip() for heading, line in rows)


@command(
    "Study.article",
    STUDY,
    argument("id", metavar="ID"),
    argument("--domain", metavar="A", help="where two domains have the id"),
    options.output("one JSON object"),
)
def article(args: Args) -> None:
    """Print one article."""
    import pandas as pd

    study = options.open_study(args)
    record = study.article(args.id, domain=args.domain)
    heading = {key: record[key] for key in ("id", "domain", "date", "title")}
    heading |= {key: value for key, value in record["fields"].items() if key not in heading}
    table = pd.DataFrame([{**heading, "text": record["text"]}])
    save(cited(table, study, "article", id=args.id), args)
    if args.json:
        write_json(record)
    else:
        lines = (f"{key}: {value}" for key, value in heading.items() if value is not None)
        write("\n".join([*lines, "", record["text"]]))


@command("Study.wordlist", STUDY, COUNT, LENGTH, DOMAINS, FILTERS, OUTPUT, SCAN)
def wordlist(args: Args) -> None:
    """List the commonest words or n-grams, with how evenly each is spread."""
    with _cluster(args):
        show(call(args), args)


@command(
    "Study.keywords",
    STUDY,
    COUNT,
    LENGTH,
    _side("focus", "the focus"),
    _side("reference", "the reference (default: the rest of the study)"),
    FILTERS,
    OUTPUT,
    SCAN,
)
def keywords(args: Args) -> None:
    """List the words or n-grams that one subcorpus uses far more than another.

    The filters hold for both. Without any flag for the focus, they are what chooses it.
    """
    sides = {name: _read_side(args, name) for name in ("focus", "reference")}
    if sides["focus"] is None:
        filters = {name: getattr(args, name) for name in _SIDE_FLAGS}
        sides["focus"] = options.open_study(args).select(**filters)
        vars(args).update(dict.fromkeys(filters))
    with _cluster(args):
        show(call(args, **sides), args)


@command(
    "Study.collocates",
    STUDY,
    QUERY,
    COUNT,
    argument(
        "--window",
        nargs="+",
        type=window,
        metavar="N",
        help="words to the left and right (default: 5 5)",
    ),
    argument("--measure", choices=["logdice", "pmi", "g2", "t"], help="what ranks the words"),
    argument("--min-uses", type=int, metavar="N", help="the fewest uses that a word must have"),
    DOMAINS,
    FILTERS,
    _side("versus", "another subcorpus, to show what was gained and lost against it"),
    OUTPUT,
    SCAN,
)
def collocates(args: Args) -> None:
    """List the words that stand near a query, or those that it gained and lost."""
    if isinstance(args.window, list):
        args.window = [number for numbers in args.window for number in numbers]
    sides = {"versus": _read_side(args, "versus", args.domain)}
    # A filter that the other side has its own value for chooses this side alone.
    filters = {name: getattr(args, name) for name in _SIDE_FLAGS if getattr(args, f"versus_{name}")}
    if any(filters.values()):
        sides["domain"] = options.open_study(args).select(args.domain, **filters)
        vars(args).update(dict.fromkeys(filters))
    with _cluster(args):
        show(call(args, **sides), args)


@command("Study.senses", STUDY, QUERY, DOMAINS, FILTERS, OUTPUT)
def senses(args: Args) -> None:
    """Split a query's uses into senses, each with cue words for --near."""
    show(call(args), args, _format_senses)


def _format_senses(table: pd.DataFrame) -> str:
    wrapper = textwrap.TextWrapper(100, initial_indent=" " * 3, subsequent_indent=" " * 5)
    lines = []
    for row in table.itertuples():
        lines.append(f"{row.sense}. {row.share:.0%}, {row.uses:,} uses: {row.cues}")
        for id, passage in zip(row.ids, row.passages, strict=True):
            lines.append(wrapper.fill(f"[{id}] {passage}"))
    return "\n".join(lines)
