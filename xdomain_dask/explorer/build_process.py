"""The process that `building.Builder` starts.

It reads the arguments of ``xd.build`` as a line of JSON, and prints a line for each event.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import warnings
from typing import Any

import xdomain_dask as xd


def main() -> int:
    # The events get the output to themselves, whatever a library or a worker prints.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(event: dict[str, Any]) -> None:
        events.write(json.dumps(event) + "\n")

    def send_warning(message: Any, category: type[Warning], *_: Any, **__: Any) -> None:
        if issubclass(category, xd.XDomainWarning):
            send({"event": "warning", "text": str(message)})

    warnings.showwarning = send_warning
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        xd.build(**json.loads(input()), progress=send)
    except xd.XDomainError as error:
        send({"event": "failure", "text": str(error)})
        return 1
    except KeyboardInterrupt:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
