"""Run `xdomain build` or `xdomain compare` on workers that SLURM starts.

    python deploy/slurm.py --jobs 4 --cores 16 --memory 64GB --walltime 08:00:00 \\
        -- build /data/news --store /data/news.study --every 5y

The scheduler runs in this process. The nodes must see this Python, this checkout and the
working directory at the same paths.
"""

from __future__ import annotations

import argparse
import shlex
import shutil
import signal
import sys
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster
from distributed import Client

from xdomain_dask import cli

WORKER_CONFIG = Path(__file__).resolve().with_name("dask.yaml")
# Dask's web pages have no login, even under TLS. Reach the dashboard through `ssh -L`.
LOOPBACK = "127.0.0.1:0"


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--jobs", type=int, default=1, metavar="N", help="SLURM jobs to submit (default 1)")
    add("--cores", type=int, required=True, metavar="N", help="cores for each job")
    add("--memory", required=True, metavar="64GB", help="memory for each job")
    add("--walltime", required=True, metavar="HH:MM:SS", help="time limit of each job")
    add("--partition", help="as for sbatch")
    add("--account", help="as for sbatch")
    add("--interface", help="the network that joins this machine and the nodes, such as ib0")
    add("--wait", type=float, default=12, metavar="HOURS", help="longest wait in the queue (12)")
    add("--logs", default="slurm-logs", metavar="FOLDER", help="for the workers' logs (slurm-logs)")
    add("command", nargs="+", help="after --, the arguments of xdomain")
    args = parser.parse_args(arguments)

    if args.jobs < 1 or args.cores < 1:
        parser.error("--jobs and --cores must be at least 1")
    # A mistyped flag should be found now, and not after hours in the queue.
    command = cli.make_parser().parse_args(args.command)
    if "scheduler" not in command or command.scheduler or command.workers:
        parser.error("give a command that runs on a cluster, without --scheduler or --workers")
    return args


def make_cluster(args: argparse.Namespace) -> SLURMCluster:
    """A scheduler that has submitted no job yet."""
    return SLURMCluster(
        job_name="xdomain",
        cores=args.cores,
        # Reading and tokenizing hold the GIL. Training starts threads of its own.
        processes=args.cores,
        memory=args.memory,
        walltime=args.walltime,
        queue=args.partition,
        account=args.account,
        interface=args.interface,
        log_directory=args.logs,
        # TLS with keys made for this run, or any user of the machine could run code as you.
        security=True,
        shared_temp_directory=str(Path(args.logs).resolve()),
        scheduler_options={"dashboard_address": LOOPBACK},
        worker_extra_args=["--no-dashboard", "--dashboard-address", LOOPBACK],
        job_script_prologue=[f"export DASK_CONFIG={shlex.quote(str(WORKER_CONFIG))}"],
    )


def run(args: argparse.Namespace) -> int:
    Path(args.logs).mkdir(parents=True, exist_ok=True)
    (settings,) = dask.config.collect_yaml([str(WORKER_CONFIG)])
    dask.config.update(dask.config.config, settings)  # The scheduler runs here.
    dask.config.set({"distributed.dashboard.link": "http://127.0.0.1:{port}/status"})
    with make_cluster(args) as cluster, Client(cluster) as client:
        cluster.scale(jobs=args.jobs)
        print(f"Waiting for the first job to start. Logs go to {args.logs}/", file=sys.stderr)
        try:
            client.wait_for_workers(1, timeout=args.wait * 3600)
        except TimeoutError:
            sys.exit(f"No worker joined in {args.wait:g} hours. See squeue, and {args.logs}/.")
        return cli.main(args.command)


def main() -> int:
    args = parse()
    if not shutil.which("sbatch"):
        sys.exit("There is no sbatch here. Run this on a machine that can submit SLURM jobs.")
    # Leaving by an exception cancels the jobs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run(args)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
