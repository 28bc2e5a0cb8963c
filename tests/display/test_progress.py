import asyncio

import nbformat
from nbclient import NotebookClient

import xdomain_dask as xd
from tests.display.awkward import SCRIPT, Page
from tests.support import EARLY, LATE
from xdomain_dask.execution.progress import Progress

CELL = f"""
from concurrent.futures import ThreadPoolExecutor
from xdomain_dask.execution.progress import Progress

Progress(show=False).tell("hidden")
progress = Progress(show=True)
with ThreadPoolExecutor(1) as thread, progress.stage("reading"):
    thread.submit(progress.tell, "Dashboard: http://127.0.0.1:8787/status").result()
    thread.submit(progress.update, planned=1000).result()
    progress.tell("{SCRIPT} http://127.0.0.1/article")
    for _ in range(1000):
        progress.update(done=1)
"""


class Recorder(NotebookClient):
    def process_message(self, message, cell, index):
        if message["msg_type"] == "update_display_data":
            cell.metadata.setdefault("frames", []).append(message["content"]["data"]["text/html"])
        return super().process_message(message, cell, index)


def test_a_notebook_gets_one_live_output():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    (cell,) = Recorder(notebook).execute().cells
    (output,) = cell.outputs
    frames = cell.metadata["frames"]
    assert any('<progress value="0" max="1000">' in frame for frame in frames)
    assert len(frames) < 100

    page = Page(output.data["text/html"])
    links = [value for name, value in page.attributes if name == "href"]
    assert links == ["http://127.0.0.1:8787/status"]
    assert not page.tags & {"script", "progress"}
    assert "reading: 1,000 tasks in" in page.text


def test_a_log_gets_plain_lines(capsys):
    progress = Progress(show=True)
    with progress.stage("words"):
        pass
    assert capsys.readouterr() == ("", "words: up to date\n")


def test_a_function_gets_events_and_nothing_is_printed(capsys):
    events = []
    progress = Progress(show=events.append)
    progress.tell("Dashboard: http://127.0.0.1:8787/status")
    with progress.stage("words"):
        progress.update(planned=2, done=2)
    assert events[0] == {"event": "dashboard", "url": "http://127.0.0.1:8787/status"}
    assert {"event": "stage", "stage": "words", "done": 2, "total": 2, "finished": True} in events
    assert capsys.readouterr() == ("", "")


def test_build_starts_its_cluster_inside_a_running_event_loop(corpus, tmp_path):
    async def cell():
        return xd.build(corpus, tmp_path / "s", periods=[EARLY, LATE], workers=1, until="corpus")

    assert asyncio.run(cell()).status()["kept"] == 800
