"""The views: which calls an address stands for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer import choosing
from xdomain_dask.explorer.address import Address
from xdomain_dask.explorer.answers import Answers
from xdomain_dask.explorer.calls import STUDY, Call, articles, bridge
from xdomain_dask.explorer.holdings import Holdings
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.starters import find_starters

COUNTERPARTS = 8
CHANGES = 15
# Each takes seconds, in which the page could answer nothing else.
MOST_UNBUILT_UNASKED = 4
FOUND_ARTICLES = 15
FEW_LINES, MANY_LINES, MOST_LINES = 15, 40, 1000
CHANGE_TITLES = {"changed": "Used differently", "appeared": "Appeared", "vanished": "Vanished"}


def lay_out(at: Address, held: Holdings, answers: Answers) -> Page:
    if at.article:
        return _article(at, answers)
    match at.view:
        case "changes" if at.q:
            return _change(at, held, answers)
        case "changes":
            return _changes(at, held)
        case "reading":
            return _reading(at, held, answers)
        case "" | "lines" | "evidence" if not at.q:
            return _home(held, answers)
        case "":
            return _ask(at, held, answers)
        case "evidence":
            return _evidence(at, held, answers)
        case "lines":
            return _uses(at, held)
    raise SettingsError(f"The explorer has no view called {quoted(at.view)}.")


def _home(held: Holdings, answers: Answers) -> Page:
    starters = Call("starters", lambda _: find_starters(held, answers))
    parts = {"starters": Part("starters", "Questions to start with", starters, is_table=False)}
    return Page("home", "", parts if held.can_compare else {})


def _ask(at: Address, held: Holdings, answers: Answers) -> Page:
    if not held.can_compare:
        return _uses(at, held)
    base, target = choosing.for_question(at, held, answers)
    filters = at.filters | at.target_filters
    found = bridge(base, target).call("counterparts", at.q, k=COUNTERPARTS, **filters)
    parts = {"counterparts": Part("counterparts", f"Counterparts in {target}", found)}
    if not held.lack:
        parts["frequency"] = _frequency(at, held)
        # The chosen sense stays among the others, so that the reader can go from one to the next.
        senses = STUDY.call("senses", at.q, base, **replace(at, near="").filters)
        parts["senses"] = Part("senses", f"Senses in {base}", senses)
    across = replace(at, target_years="", target_where=()).target_filters | at.filters
    unbuilt = len(held.domains) - 1 - sum(start == base for start, _ in held.study.bridges)
    if at.everywhere or unbuilt <= MOST_UNBUILT_UNASKED:
        parts["timeline"] = Part(
            "timeline",
            f"In every {held.kind}",
            STUDY.call("timeline", at.q, base, k=3, **across),
            picture=STUDY.call("plot_timeline", at.q, base, k=3, **across),
        )
    values = {"base": base, "target": target, "unbuilt": unbuilt}
    return Page("ask", f"{at.q} in {target}", parts, values)


def _evidence(at: Address, held: Holdings, answers: Answers) -> Page:
    base, target = choosing.for_question(at, held, answers)
    filters = at.filters | replace(at, exclude_self=False).target_filters
    named = [at.answer] if at.answer else []
    explained = bridge(base, target).call("explain", at.q, *named, **filters)
    why = answers[explained].result
    table = "contexts" if held.has_text else "anchors"
    contexts = replace(explained.get(table), run=lambda _: getattr(why, table))
    parts = {"contexts": Part(table, "What they share", contexts)}
    if held.has_text:
        ours = replace(at, near=at.context or at.near).filters
        theirs = Address(years=at.target_years, where=at.target_where, near=at.context).filters
        parts["ours"] = _lines(at, held, at.q, base, ours)
        parts["theirs"] = _lines(at, held, why.counterpart, target, theirs)
    if held.are_periods and not held.lack and why.counterpart.casefold() != at.q.casefold():
        both, picture = _counting([at.q, why.counterpart], "year", {})
        parts["frequencies"] = Part("frequencies", "How often, in all articles", both, {}, picture)
    values = {"base": base, "target": target, "why": why}
    return Page("evidence", f"{why.term} and {why.counterpart}", parts, values)


def _uses(at: Address, held: Holdings) -> Page:
    """A query's lines, in all the study or in the bar of its frequency that was clicked."""
    per, filters, domain = _per(at, held), at.filters, None
    if at.group and per == "domain":
        domain = at.group
    elif at.group and per == "year":
        filters["years"] = at.group
    elif at.group:
        others = [each for each in at.where if each.partition("=")[0] != per]
        filters["where"] = [*others, f"{per}={at.group}"]
    lines = _lines(at, held, at.q, domain, filters, MANY_LINES)
    parts = {"frequency": _frequency(at, held), "lines": lines}
    return Page("uses", f"Uses of {at.q}", parts)


def _changes(at: Address, held: Holdings) -> Page:
    base, target = choosing.for_pair(at, held, forwards=True)
    titles = CHANGE_TITLES
    if not held.are_periods:
        titles = titles | {"appeared": f"Peculiar to {target}", "vanished": f"Peculiar to {base}"}
    parts = {
        kind: Part("changes", title, bridge(base, target).call("changes", CHANGES, kind=kind))
        for kind, title in titles.items()
    }
    return Page("changes", f"From {base} to {target}", parts, {"base": base, "target": target})


def _change(at: Address, held: Holdings, answers: Answers) -> Page:
    """One term in two domains."""
    base, target = choosing.for_pair(at, held, forwards=True)
    using, parts = [base, target], {}
    if not held.lack:
        counts = answers[STUDY.call("frequency", at.q, **at.filters)].result
        using = [name for name in using if counts["uses"][counts["group"] == name].any()]
        if using:
            versus = {"versus": base} if len(using) == 2 else {}
            company = STUDY.call("collocates", at.q, using[-1], **versus, k=14, **at.filters)
            parts["company"] = Part("company", "The company it keeps", company)
    for name, domain in {"ours": base, "theirs": target}.items():
        if held.has_text and domain in using:
            parts[name] = _lines(at, held, at.q, domain, at.filters)
    values = {"base": base, "target": target, "using": using}
    return Page("change", f"{at.q} from {base} to {target}", parts, values)


def _reading(at: Address, held: Holdings, answers: Answers) -> Page:
    base, target = choosing.for_pair(at, held)
    parts: dict[str, Part] = {}
    chosen: dict[str, Any] = {"without": list(at.without)} if at.without else {}
    for word, _, query in (each.partition("=") for each in at.add):
        chosen.setdefault("adding", {}).setdefault(word, []).append(query)
    narrowed = replace(at, exclude_self=False).target_filters
    title, like = f"Articles of {target}", None
    if at.like:
        like = answers[STUDY.call("article", at.like, domain=base)].result
    text = like["text"] if like else at.text
    if text and base == target:
        own = Address(years=at.target_years, where=at.target_where).filters
        found = STUDY.call("search", text, target, FOUND_ARTICLES, **own)
        parts["found"] = Part("found", title, found)
    elif text:
        given = {"id": at.like} if like else {"text": text}
        across = bridge(base, target)
        found = across.call("similar_documents", **given, k=FOUND_ARTICLES, **chosen, **narrowed)
        parts["found"] = Part("found", title, found)
        # Struck out ones are listed too, so that they can be ticked again.
        chosen.pop("without", None)
        expansions = across.call("expansions", **given, **chosen)
        parts["expansions"] = Part("expansions", "Searched as", expansions)
    if kept := [pair for each in at.keep if (pair := _domain_and_id(each, held))]:
        parts["kept"] = Part("kept", "Kept", articles(kept))
    return Page("reading", "Reading list", parts, {"base": base, "target": target, "like": like})


def _article(at: Address, answers: Answers) -> Page:
    given = {"domain": at.domain, "query": at.mark, "match_case": at.match_case and at.mark == at.q}
    call = STUDY.call("article", at.article, **{name: v for name, v in given.items() if v})
    article = answers[call].result
    return Page("article", article["title"] or article["id"], {}, {"it": article, "call": call})


def _frequency(at: Address, held: Holdings) -> Part:
    per = _per(at, held)
    table, picture = _counting(at.q, per, at.filters)
    return Part("frequency", "How often", table, {"per": per}, picture)


def _counting(queries: str | list[str], per: str, filters: dict[str, Any]) -> list[Call]:
    return [STUDY.call(how, queries, per=per, **filters) for how in ("frequency", "plot_frequency")]


def _per(at: Address, held: Holdings) -> str:
    return at.per or ("year" if held.are_periods else "domain")


def _lines(
    at: Address,
    held: Holdings,
    query: str,
    domain: str | None,
    filters: dict[str, Any],
    shown: int = FEW_LINES,
) -> Part:
    """A concordance or, in a study with no index, passages."""
    k = min(at.lines or shown, MOST_LINES)
    title = f"{query} in {domain}" if domain else f"{query} in {at.group or 'the articles'}"
    title += f", near {filters['near']}" if "near" in filters else ""
    values = {"query": query, "k": k, "more": min(3 * k, MOST_LINES), "domain": domain}
    if held.lack and domain:
        call = STUDY.call("passages", query, domain, k=k, **filters)
        return Part("passages", title, call, values)
    call = STUDY.call(
        "concordance", query, *filter(None, [domain]), k=k, sort=at.sort or "random", **filters
    )
    return Part("lines", title, call, values)


def _domain_and_id(kept: str, held: Holdings) -> list[str] | None:
    """From ``DOMAIN:ID``. Either may hold a colon."""
    domain = max(
        (name for name in held.domains if kept.startswith(f"{name}:")), key=len, default=""
    )
    return [domain, kept[len(domain) + 1 :]] if domain else None
