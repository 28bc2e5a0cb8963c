"""One build at a time: a lease that its holder keeps renewing, and that a dead build loses."""

from __future__ import annotations

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from xdomain_dask.errors import StoreError
from xdomain_dask.store.checksums import Json, checksum, parse, to_json
from xdomain_dask.store.objects import Objects

LEASE = "lease.json"
RENEW_SECONDS = 10.0
EXPIRY_SECONDS = 35.0


class Lease:
    """Hold while writing to a store.

    A lease counts as dead when it is seen not to change, so machines' clocks need not agree.
    """

    def __init__(self, objects: Objects, tell: Callable[[str], None]) -> None:
        self._objects = objects
        self._tell = tell
        self._holder = {"id": uuid.uuid4().hex, "machine": _machine(), **_process(os.getpid())}
        self._released = threading.Event()
        self._renewing = threading.Thread(target=self._renew, name="lease", daemon=True)
        self.lost = False

    def __enter__(self) -> Lease:
        self._take()
        if not self._objects.is_local:
            # Some servers ignore a write's condition. There the later of two writes stands.
            time.sleep(0.3)
            self.check()
        self._renewing.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._released.set()
        self._renewing.join()
        with suppress(StoreError):  # A lease that cannot be deleted runs out by itself.
            self.check()
            self._objects.delete_each([LEASE])

    def check(self) -> None:
        """Raise if another build has taken the store."""
        current = self._read()
        self.lost = self.lost or (current is not None and current.get("id") != self._holder["id"])
        if self.lost:
            raise self._refusal()

    def _take(self) -> None:
        while not self._objects.create(LEASE, self._content(0)):
            if (current := self._objects.get(LEASE)) is not None and self._take_over(current):
                return

    def _take_over(self, lease: bytes) -> bool:
        """Replace a dead build's lease. Of those who try, only the first to file a claim may.

        The claim is named after what it replaces, so a claimant that dies is replaced in turn.
        """
        claims, path, held = [], LEASE, lease
        while True:
            if self._is_alive(path, held):
                raise self._refusal()
            claims.append(path := f"{LEASE}.{checksum(path.encode() + held)}")
            if self._objects.create(path, self._content(0)):
                break
            if (claim := self._objects.get(path)) is None:
                return False
            held = claim
        # An earlier claimant may have finished, and cleared its claim away.
        if is_taken := self._objects.get(LEASE) == lease:
            self._objects.put(LEASE, self._content(0))
        self._objects.delete_each(claims)
        return is_taken

    def _renew(self) -> None:
        renewals = 0
        while not self.lost and not self._released.wait(RENEW_SECONDS):
            renewals += 1
            with suppress(StoreError):  # The build's own writes report a failing store.
                self.check()
                self._objects.put(LEASE, self._content(renewals))

    def _is_alive(self, path: str, held: bytes) -> bool:
        other = parse(held) or {}
        if other.get("machine") == self._holder["machine"]:
            started = _process(other["pid"])["started"]
            # Start times are derived from the boot time, which drifts a little.
            return started is not None and abs(started - other["started"]) < 2
        self._tell(f"Waiting up to {EXPIRY_SECONDS:.0f} s to see if another build is still alive")
        deadline = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 10)
            if (current := self._objects.get(path)) != held:
                return current is not None
        return False

    def _read(self) -> Json | None:
        return parse(self._objects.get(LEASE))

    def _content(self, renewals: int) -> bytes:
        return to_json({**self._holder, "renewals": renewals})

    def _refusal(self) -> StoreError:
        return StoreError(
            f"Another build is writing to {self._objects}. "
            "Wait for it to finish, or stop it, then run this again."
        )


def _machine() -> str:
    """Tells apart the places within which process ids are unique."""
    namespace = ""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        namespace = boot.read() + os.readlink("/proc/self/ns/pid")
    return checksum((socket.gethostname() + namespace).encode())


def _process(pid: int) -> Json:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return {"pid": pid, "started": process.create_time()}
    return {"pid": pid, "started": None}
