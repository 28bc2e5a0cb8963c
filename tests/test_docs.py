"""The manual's examples run, and its reference names all that is public."""

import argparse
import inspect
import os
import re
import shlex
import shutil
from dataclasses import fields

import pytest

import xdomain_dask as xd
from tests.showing.notebooks import NOTEBOOKS, run_notebook
from tests.support import ROOT, xdomain
from xdomain_dask.cli import make_parser
from xdomain_dask.config import Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", "")
    lines = re.findall(r"^(?:\$ )?xdomain (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def demo(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shown = xdomain(
        "demo", "--store", "sotu.study", "--scheduler", client.scheduler.address, cwd=folder
    )
    return folder, shown.stdout


def test_the_demo_finds_counterparts(demo):
    assert re.search(r"^trillion +billion", demo[1], re.MULTILINE)
    assert re.search(r"^kids +children", demo[1], re.MULTILINE)


def test_the_first_notebook_runs_on_the_demo_study(demo, tmp_path):
    shutil.copytree(demo[0] / "sotu.study", tmp_path / "output" / "sotu.study")
    run_notebook(NOTEBOOKS[0], tmp_path)
    assert "Iraq" in (tmp_path / "output" / "report.html").read_text()


@pytest.mark.parametrize("page", [PAGES[0], ROOT / "docs" / "guide.md"], ids=os.path.basename)
def test_examples_on_the_demo_study_run(page, demo, client, monkeypatch):
    monkeypatch.chdir(demo[0])
    on_demo = [arguments for arguments in commands(page) if "sotu.study" in arguments[1:2]]
    assert on_demo
    for arguments in on_demo:
        assert xdomain(*arguments).stdout
    (code,) = blocks(page, "python")
    with client.as_current():
        exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=os.path.basename)
def test_commands_parse_and_links_lead_somewhere(page):
    for arguments in commands(page):
        assert "run" in make_parser().parse_args(arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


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
