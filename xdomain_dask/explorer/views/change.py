"""One term in two domains or subcorpora: the collocates that it gained and lost, and its lines."""

from __future__ import annotations

from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import sides
from xdomain_dask.explorer.views.parts import lines_part, turn_column

SHOWN_COLLOCATES = 14
COLLOCATE_WINDOW = 5


def lay_out(state: ViewState, context: Context) -> Page:
    base, target = pair = sides.for_pair(state, context, forwards=True)
    query, title = context.expand(state.q), f"{state.q} from {base} to {target}"
    if not context.capabilities.has_text:
        return Page("change", title, {}, pair._asdict() | {"using": list(pair)})

    counts = {name: STUDY.call("frequency", query, domain=context.scope(name)) for name in pair}
    using = [name for name in pair if context.value(counts[name])["uses"].any()]
    parts = _collocates(query, using, context)
    for part, name, field in (
        ("base_lines", base, "page"),
        ("target_lines", target, "second_page"),
    ):
        if name in using:
            parts[part] = lines_part(
                state,
                f"{state.q} in {name}",
                query,
                context.scope(name),
                {},
                window=COLLOCATE_WINDOW,
                field=field,
                columns=turn_column(context),
            )
    return Page("change", title, parts, pair._asdict() | {"using": using})


def _collocates(query: str, using: list[str], context: Context) -> dict[str, Part]:
    """What each side has more than the other. If that is too rare to tell, what each side has."""
    options = {"k": SHOWN_COLLOCATES, "window": COLLOCATE_WINDOW}
    scopes = {name: context.scope(name) for name in using}
    if len(using) == 2:
        contrast = STUDY.call("collocates", query, *reversed(scopes.values()), **options)
        if context.value(contrast)["change"].nunique() == 2:
            title = f"Collocates in {' and '.join(using)}"
            return {"collocates": Part("contrast", title, contrast, {"sides": using})}
    return {
        f"collocates-{number}": Part(
            "contrast",
            f"Collocates in {name}",
            STUDY.call("collocates", query, scope, **options),
            {"sides": [name]},
        )
        for number, (name, scope) in enumerate(scopes.items())
    }
