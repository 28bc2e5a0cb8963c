"""The manual's examples run, and its reference names all that is public."""

import argparse
import ast
import contextlib
import inspect
import os
import re
import shlex
import shutil
from dataclasses import fields

import pytest

import xdomain_dask as xd
from tests.display.notebooks import NOTEBOOKS, run_notebook
from tests.support import ROOT, xdomain
from xdomain_dask.cli import make_parser
from xdomain_dask.config import Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return "".join(text for own, text in FENCED.findall(page.read_text()) if own in languages)


def commands_in(text):
    lines = re.findall(r"^(?:\$ )?xdomain (.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def run_python(code, names):
    """The value of the last line, as a notebook would show it."""
    *lines, last = ast.parse(code).body
    exec(ast.unparse(lines), names)
    is_value = isinstance(last, ast.Expr)
    return (eval if is_value else exec)(ast.unparse(last), names)


def run_commands(text, *building):
    """What those on the guide's study print. The explorer has tests of its own."""
    printed = ""
    for arguments in commands_in(text):
        if "sotu.study" in arguments and arguments[0] not in ("explore", "demo"):
            done = xdomain(*arguments, *(building if arguments[0] == "build" else ()))
            printed += done.stdout + done.stderr
    return printed


@pytest.fixture(scope="module")
def guide(client, tmp_path_factory):
    """The folder in which the guide was followed, and each output that it shows with the real one.

    Its study is the demo's, so the other examples need train none.
    """
    folder, names, outputs, result = tmp_path_factory.mktemp("guide"), {}, [], None
    with contextlib.chdir(folder):
        for language, text in FENCED.findall((ROOT / "docs" / "guide.md").read_text()):
            if language == "python":
                result = run_python(text, names)
            elif language == "text":
                outputs.append((text, result))
            elif printed := run_commands(text, "--scheduler", client.scheduler.address):
                shown = re.sub(r"^\$ .*", "", text, flags=re.MULTILINE)
                outputs += [(shown, printed)] * (language == "console")
    return folder, outputs


def test_the_guide_shows_what_its_examples_give(guide):
    folder, outputs = guide
    assert len(outputs) > 5
    for shown, result in outputs:
        if isinstance(result, str):
            assert " ".join(shown.split()) in " ".join(result.split())
        elif "confidence" in result:  # Another kind of processor trains other vectors.
            assert shown.splitlines()[1].split()[0] in result["term"].tolist()
        else:
            assert shown.split() == result.round(2).to_string(index=False).split()
    for saved in ("vietnam.xlsx", "vietnam.csv", "iraq-and-vietnam.pdf", "iraq.html"):
        assert (folder / saved).stat().st_size


@pytest.fixture(scope="module")
def demo(guide, client):
    folder, address = guide[0], client.scheduler.address
    return folder, xdomain("demo", "--store", "sotu.study", "--scheduler", address, cwd=folder)


def first_answers(table):
    rows = (re.split(r"  +|, ", line) for line in table.strip().splitlines())
    return {query: answer for query, answer, *_ in rows}


def test_the_demo_gives_the_answers_of_the_readme_with_no_warning(demo):
    shown, printed = first_answers(blocks(PAGES[0], "text")), first_answers(demo[1].stdout)
    assert list(shown) == list(printed)
    for query in ("Iraq", "Russia", "trillion", "kids"):  # Clear on any kind of processor.
        assert shown[query] == printed[query]
    assert "warning" not in demo[1].stderr.lower()


def test_the_first_notebook_runs_on_the_demo_study(demo, tmp_path):
    shutil.copytree(demo[0] / "sotu.study", tmp_path / "output" / "sotu.study")
    run_notebook(NOTEBOOKS[0], tmp_path)
    assert "Iraq" in (tmp_path / "output" / "report.html").read_text()


def test_the_examples_of_the_readme_run(demo, monkeypatch):
    monkeypatch.chdir(demo[0])
    assert run_commands(blocks(PAGES[0], "sh", "console"))
    exec(blocks(PAGES[0], "python"), {})


@pytest.mark.parametrize("page", PAGES, ids=os.path.basename)
def test_commands_parse_and_links_lead_somewhere(page):
    for arguments in commands_in(blocks(page, "sh", "console")):
        assert "run" in make_parser().parse_args(arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_names_every_command_flag_setting_and_call():
    (parsers,) = (a for a in make_parser()._actions if isinstance(a, argparse._SubParsersAction))
    flags = {f for p in parsers.choices.values() for a in p._actions for f in a.option_strings}
    groups = {group.name: getattr(Settings(), group.name) for group in fields(Settings)}
    del groups["input"]  # Each of these is a flag.
    names = [
        *(f"xdomain {command}" for command in parsers.choices),
        *flags - {"-h"},
        *(f"{name}.{field.name}" for name, group in groups.items() for field in fields(group)),
        *(f"xd.{name}" for name in xd.__all__),
        *(
            f"{kind.__name__.lower()}.{name}"
            for kind in (xd.Study, xd.Bridge)
            for name, _ in inspect.getmembers(kind, inspect.isfunction)
            if not name.startswith("_")
        ),
    ]
    assert [name for name in names if name not in REFERENCE] == []
