import numpy as np
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, xdomain_json

WORDS = PLANTED[2:]


@pytest.fixture
def gold(tmp_path):
    def write(*lines):
        (tmp_path / "gold.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "gold.csv"

    return write


def test_figures_equal_a_count_by_hand(planted, gold):
    query, answer = WORDS[0]
    third = planted.bridge(LATE, EARLY).counterparts(query, k=3)["term"][2]
    file = gold(
        "Base,Target,Query,Answers",
        f"{LATE},{EARLY},{query},nothing|{answer.upper()}",
        f"{LATE},{EARLY},{query},{third}",
        f"{LATE},{EARLY},unknown,{answer}",
        f"{LATE},{EARLY},bebe,bebe",
    )
    everything, same, changed = xdomain_json("evaluate", planted.url, file)
    assert everything["mrr"] == pytest.approx((1 + 1 / 3 + 0 + 1) / 4)
    assert (everything["coverage"], everything["p@1"], everything["p@5"]) == (0.75, 0.5, 0.75)
    assert everything["mrr_low"] < everything["mrr"] < everything["mrr_high"]
    assert (same["subset"], same["queries"], same["mrr"]) == ("same word", 1, 1)
    assert (changed["subset"], changed["queries"]) == ("changed", 3)


def test_unknown_words_score_zero_and_show_in_the_coverage(planted, gold):
    rows = [f"{LATE},{EARLY},{query},{answer}" for query, answer in WORDS[:2]]
    rows += [f"{LATE},{EARLY},unknown{i},babe" for i in range(8)]
    summary = planted.evaluate(gold("base,target,query,answers", *rows)).summary
    assert summary.loc[0, ["queries", "coverage", "mrr"]].tolist() == [10, 0.2, 0.2]


def test_methods_are_compared_in_pairs(planted, gold):
    rows = [f"{LATE},{EARLY},{query},{answer}" for query, answer in WORDS]
    evaluation = planted.evaluate(
        gold("base,target,query,answers", *rows), method=["joint", "fused"]
    )
    joint, fused = (row for _, row in evaluation.summary.iterrows())
    assert (joint["difference"], joint["p_value"]) == (0, 1)
    assert fused["difference"] == pytest.approx(fused["mrr"] - joint["mrr"])
    # With no map, a query absent from the target need not find its counterpart at all.
    better = np.diff(evaluation.rows["rank"].fillna(999).to_numpy(int).reshape(-1, 2)).ravel()
    assert (better <= 0).all()
    assert fused["p_value"] == pytest.approx(min(1, 2 * 0.5 ** np.count_nonzero(better)), abs=0.02)


def test_word_year_rows_are_placed_in_periods(planted, gold):
    rows = [f"{query}-{year},{answer}-1984" for query, answer in WORDS for year in (2011, 2012)]
    with pytest.warns(xd.XDomainWarning, match="2 of the 22 pairs"):
        evaluation = planted.evaluate(gold(*rows, "babe-1981,babe-1982", "co-op-1950,babe-1982"))
    assert evaluation.summary.loc[0, ["queries", "mrr"]].tolist() == [len(WORDS), 1]


def test_a_years_by_roles_table_asks_in_both_directions(planted, gold):
    late, early = (",".join(terms) for terms in zip(*WORDS[:3], strict=True))
    rows = planted.evaluate(gold("year,first,second,third", f"1985,{early}", f"2015,{late}")).rows
    assert rows[["base", "rank"]].to_numpy().tolist() == [[EARLY, 1]] * 3 + [[LATE, 1]] * 3


@pytest.mark.parametrize(
    "lines",
    [
        ["Our analogies", "Made,by us", "query,answer,remark", "{0}-2015,{1}-1985,sure,"],
        ["Who was who", "Made,by us", "year,role", "2015.0,{0}", "1985.0,{1}"],
    ],
)
def test_titles_and_spare_columns_change_no_question(planted, gold, lines):
    with pytest.warns(xd.XDomainWarning, match="above line 4 are taken for a heading"):
        rows = planted.evaluate(gold(*(line.format(*WORDS[0]) for line in lines))).rows
    assert rows.loc[0, ["base", "query", "answers", "rank"]].tolist() == [LATE, *WORDS[0], 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a,b", "c,d,e", "x"], "Cannot read .* as a gold set"),
        (["base,target,query,answers", f"{LATE},{EARLY},babe,"], "line 2: the cell for answers"),
        (["base,target,query,answers", "1900,1910,babe,babe"], "no domain '1900'"),
        (["a-2015,b-1985", "oops"], "line 2"),
        (["base,target,query", f"{LATE},{EARLY},babe"], "line 1: the header has no column answers"),
        (["year,role", "1985,babe", "later,bebe"], "line 3: 'later' is no year"),
    ],
)
def test_a_bad_gold_file_is_explained(planted, gold, lines, message):
    with pytest.raises(xd.XDomainError, match=message):
        planted.evaluate(gold(*lines))
