"""A Dask worker preload that makes chosen tasks fail, as SABOTEUR_* variables ask."""

import errno
import os
import signal
import time
from ast import literal_eval
from pathlib import Path

from xdomain_dask.store import objects
from xdomain_dask.store.writer import Part


def dask_setup(worker):
    marks = Path(os.environ["SABOTEUR_MARKS"])
    marks.mkdir(exist_ok=True)
    kill, stall, full = (os.environ.get(f"SABOTEUR_{name}") for name in ("KILL", "STALL", "FULL"))
    kinds = literal_eval(os.environ.get("SABOTEUR_KINDS", "[]"))
    finish, put_file = Part.finish, objects._put_file

    def finish_unless_killed(part, info):
        """Strikes once in each stage: a part's objects are written, and its receipt is not."""
        kind = part.folder.split("/")[0]
        if kind == stall:
            (marks / "stalled").touch()
            time.sleep(600)
        # Training is struck in its middle, so that a checkpoint is there to resume from.
        due = kind != "embeddings" or part.name == "epoch-1"
        if kind in kinds and due and claim(marks / f"{kind}.killed"):
            if kill == "build":
                os.killpg(0, signal.SIGKILL)  # The test gave the build a process group of its own.
            os.kill(os.getpid(), signal.SIGKILL)
        receipt = finish(part, info)
        with open(marks / "finished", "a") as log:
            log.write(f"{part.folder} {part.name}\n")
        return receipt

    def put_unless_full(fs, path, data):
        if f"/{full}/" in path:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        put_file(fs, path, data)

    Part.finish, objects._put_file = finish_unless_killed, put_unless_full
    if kill == "round":
        strike_a_round(marks)


def strike_a_round(marks):
    from xdomain_dask.stages.models.training import rounds

    train_slice = rounds.train_slice

    def train_unless_killed(passages, counts, ranges, *, seed, **settings):
        _, epoch, number = seed
        with open(marks / "slices", "a") as log:
            log.write(f"{counts.sum()} {epoch} {number}\n")
        if (epoch, number) == (1, 6) and claim(marks / "round.killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        return train_slice(passages, counts, ranges, seed=seed, **settings)

    rounds.train_slice = train_unless_killed


def claim(path):
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
