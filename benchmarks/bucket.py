"""Requests and bytes on S3, counted at the server: a build, and cold questions to it."""

import logging
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import TWO_PERIODS, parser_for, print_table

HERE = Path(__file__).parents[1]


class Counting:
    """moto's S3, noting each request's method, path and bytes sent."""

    def __init__(self):
        from moto.server import create_backend_app

        self.app, self.seen = create_backend_app("s3"), []

    def __call__(self, environ, start_response):
        body = list(self.app(environ, start_response))
        method = "LIST" if "list-type" in environ["QUERY_STRING"] else environ["REQUEST_METHOD"]
        self.seen.append((method, environ["PATH_INFO"], sum(map(len, body))))
        return body


@contextmanager
def serving(app):
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield {"endpoint_url": f"http://127.0.0.1:{server.port}", "key": "any", "secret": "any"}
    finally:
        server.shutdown()


def run(checkout, options, *arguments, check=True):
    flags = [f"--storage-option={name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "xdomain_dask", *map(str, arguments), *flags]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    if check and done.returncode:
        raise SystemExit(done.stderr)


def counted(server, label, verbose, *command):
    server.seen.clear()
    run(*command)
    if verbose:
        print(*server.seen, sep="\n")
    methods = Counter(method for method, _, _ in server.seen)
    read = sum(size for _, _, size in server.seen) / 1e6
    return {"Job": label, "Requests": len(server.seen), "MB read": round(read, 1), **methods}


def refused(checkout):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = {"endpoint_url": f"http://127.0.0.1:{closed.getsockname()[1]}", "anon": "true"}
        started = time.perf_counter()
        run(checkout, options, "status", "s3://bucket/study", check=False)
    return time.perf_counter() - started


def main():
    import s3fs

    parser = parser_for(__doc__, work=False)
    parser.add_argument("--checkout", type=Path, default=HERE, help="measure another version")
    parser.add_argument("--study", help="ask a copy of this study of the two periods; no build")
    parser.add_argument("--set", action="append", default=[], help="a setting for the build")
    parser.add_argument("--verbose", action="store_true", help="print every request")
    args = parser.parse_args()
    store, rows = "s3://bucket/study", []
    with serving(server := Counting()) as options:
        fs = s3fs.S3FileSystem(**options)
        fs.mkdir("bucket")

        def measure(label, *command):
            rows.append(counted(server, label, args.verbose, args.checkout, options, *command))

        if args.study:
            fs.put(args.study, store, recursive=True)
        else:
            flags = [f"--period={period}" for period in TWO_PERIODS]
            flags += [f"--set={setting}" for setting in args.set]
            corpus = args.data.resolve() / "pm_transcripts"
            measure("build", "build", corpus, "--store", store, *flags)
        bridge = ["--base", TWO_PERIODS[1], "--target", TWO_PERIODS[0]]
        for method in ("fused", "cluster"):
            for label in (f"{method}, the pair's first question", method):
                measure(label, "counterparts", store, "obama", *bridge, "--method", method)
        print_table(f"A study of {fs.du(store) / 1e6:.0f} MB on S3", rows)
    print(f"\nAn endpoint that refuses connections: an error in {refused(args.checkout):.1f} s")


if __name__ == "__main__":
    main()
