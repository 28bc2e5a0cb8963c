"""A build in a process of its own, which no tab holds up and no closed tab stops."""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState


@dataclass
class Build:
    """What is known of one build. ``stages`` has the latest event of each stage that has begun."""

    arguments: dict[str, Any]
    chosen: ViewState
    process: subprocess.Popen[str]
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    dashboard: str = ""
    failure: str = ""
    is_running: bool = True
    was_stopped: bool = False
    can_count: bool = False


class Builder:
    """Runs one build at a time, and hands the study to ``show`` each time that it can do more."""

    def __init__(self, show: Callable[[xd.Study], None]) -> None:
        self.show = show
        self.results = ResultCache()
        self.build: Build | None = None
        self._lock = threading.Lock()

    def start(self, arguments: dict[str, Any], chosen: ViewState) -> None:
        """``arguments`` are those of ``xd.build``, and ``chosen`` is the view that gave them."""
        with self._lock:
            if self.build and self.build.is_running:
                raise SettingsError("A build is running. Wait for it to finish, or stop it.")
            # -P keeps a Python file in the user's folder from standing in for a library.
            command = [sys.executable, "-P", "-m", "xdomain_dask.explorer.build_process"]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            atexit.register(process.terminate)
            self.build = Build(arguments, chosen, process)
        threading.Thread(target=self._follow, args=[self.build], daemon=True).start()

    def stop(self) -> None:
        if self.build:
            self.build.was_stopped = True
            self.build.process.terminate()

    def _follow(self, build: Build) -> None:
        with build.process as process:
            assert process.stdout
            with suppress(BrokenPipeError):
                print(json.dumps(build.arguments), file=process.stdin, flush=True)
            for line in process.stdout:
                self._record(build, json.loads(line))
        if process.returncode and build.was_stopped:
            build.failure = "The build was stopped. Building again goes on from where it was."
        elif process.returncode and not build.failure:
            cause = "was killed, perhaps for lack of memory" if process.returncode < 0 else "failed"
            build.failure = f"The build {cause}. The explorer's terminal has the details."
        self._show_study(build)
        build.is_running = False

    def _record(self, build: Build, event: dict[str, Any]) -> None:
        match event["event"]:
            case "stage":
                if event["stage"] not in build.stages:  # The one before it is now in the store.
                    self._show_study(build)
                build.stages = build.stages | {event["stage"]: event}
            case "dashboard":
                build.dashboard = event["url"]
            case "warning":
                build.warnings.append(event["text"])
            case "failure":
                build.failure = event["text"]

    def _show_study(self, build: Build) -> None:
        with suppress(xd.XDomainError):  # It can answer nothing until its words are indexed.
            study = xd.open(build.arguments["store"])
            study.select()
            self.show(study)
            build.can_count = True
