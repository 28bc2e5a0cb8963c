"""Running the real `build` command, and sampling its processes stage by stage.

Each finished stage's figures are saved at once. A benchmark that is interrupted therefore goes on
where it stopped, as the build itself does.
"""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 0.1
# In a sample in which the workers together use less of a core, they are waiting for the client.
IDLE_SHARE = 0.25
FINISHED_STAGE = re.compile(r"^(\w+): (?:([\d,]+) tasks? in [\d.]+ s|up to date)$", re.M)
FIGURES = "Wall s", "Workers' s", "Client's s", "Client alone s", "Worker GB", "Client GB"


def build_command(store, *arguments):
    return [
        sys.executable,
        "-m",
        "xdomain_dask",
        "build",
        "--store",
        *map(str, (store, *arguments)),
    ]


def dry_run(store, *arguments):
    """By stage, what the dry run expects."""
    command = build_command(store, *arguments, "--dry-run", "--json")
    return {row["stage"]: row for row in json.loads(subprocess.check_output(command))}


def stored_bytes(store):
    return sum(path.stat().st_size for path in store.rglob("*") if path.is_file())


def watched_build(store, *arguments, kill_after=None):
    """By stage, the :data:`FIGURES` and the number of tasks. The client holds the scheduler.

    ``kill_after`` names a stage. Half a minute of work after it, the largest worker is killed.
    """
    record, log = store.with_suffix(".stages.json"), store.with_suffix(".log")
    stages = json.loads(record.read_text()) if record.exists() and store.exists() else {}
    with open(log, "w") as file:
        command = build_command(store, *arguments)
        client = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=file)
    sampler, ended = _Sampler(client), set()
    while True:
        status = client.poll()
        sampler.sample()
        for stage, tasks in FINISHED_STAGE.findall(log.read_text()):
            if stage not in ended:
                ended.add(stage)
                figures = sampler.take()
                if tasks:
                    stages[stage] = {"Tasks": int(tasks.replace(",", ""))} | figures
                    record.write_text(json.dumps(stages))
        if kill_after in ended and sampler.figures["Workers' s"] > 30:
            kill_after = None
            sampler.largest_worker.kill()
            print("Killed a worker", flush=True)
        if status is not None:
            break
        time.sleep(SAMPLE_SECONDS)
    if status:
        cause = f"signal {-status}" if status < 0 else f"status {status}"
        raise SystemExit(f"{log.read_text()}\nThe build ended with {cause}. Run this again.")
    return stages


def totals(stages):
    """Sums over the stages, but the peaks of memory."""
    return {
        name: (max if name.endswith("GB") else sum)(stage[name] for stage in stages.values())
        for name in ("Tasks", *FIGURES)
    }


def beside_dry_run(stages, plan, store):
    """Rows of what was measured and what was expected, for each stage and for all."""
    rows = [
        {"Stage": name, **figures}
        | {"Expected s": plan[name]["seconds"], "Expected GB": plan[name]["memory_bytes"] / 1e9}
        for name, figures in stages.items()
    ]
    expected = {
        "Expected s": sum(row["Expected s"] for row in rows),
        "Expected GB": max(row["Expected GB"] for row in rows),
        "Stored GB": stored_bytes(store) / 1e9,
        "Expected stored GB": sum(stage["stored_bytes"] for stage in plan.values()) / 1e9,
    }
    return [*rows, {"Stage": "all"} | totals(stages) | expected]


class _Sampler:
    def __init__(self, client):
        self.figures = dict.fromkeys(FIGURES, 0.0)
        self.largest_worker = None
        self._client, self._cpu, self._time = client, {}, time.perf_counter()
        self._workers, self._listed = [], 0.0

    def take(self):
        """The figures since the last call."""
        figures, self.figures = self.figures, dict.fromkeys(FIGURES, 0.0)
        return figures

    def sample(self):
        before, self._time = self._time, time.perf_counter()
        if self._time - self._listed > 1:  # Listing processes costs more than sampling them.
            with suppress(psutil.Error):
                self._workers, self._listed = self._client.children(recursive=True), self._time
        workers = {worker: self._usage(worker) for worker in self._workers}
        working, elapsed = sum(cpu for cpu, _ in workers.values()), self._time - before
        self.largest_worker = max(workers, key=lambda worker: workers[worker][1], default=None)
        client_cpu, client_memory = self._usage(self._client)
        figures = self.figures
        figures["Wall s"] += elapsed
        figures["Workers' s"] += working
        figures["Client's s"] += client_cpu
        figures["Client alone s"] += elapsed * (working < IDLE_SHARE * elapsed)
        figures["Worker GB"] = max([figures["Worker GB"], *(gb for _, gb in workers.values())])
        figures["Client GB"] = max(figures["Client GB"], client_memory)

    def _usage(self, process):
        """Its processor seconds since the last sample, and its gigabytes now."""
        try:
            cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
        except psutil.Error:
            return 0.0, 0.0
        before, self._cpu[process.pid] = self._cpu.get(process.pid, 0.0), cpu
        return cpu - before, memory / 1e9
