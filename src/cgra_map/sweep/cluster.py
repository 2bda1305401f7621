"""Runs points on a Dask cluster."""

import logging
import queue
import time
from collections.abc import Callable, Iterator
from typing import Any

from cgra_map.dfg.errors import CgraError, InputError
from cgra_map.sweep.points import Point, Result

_CONNECT_SECONDS = 10
_POLL_SECONDS = 1
REPLACEMENT_SECONDS = 60  # how long a cluster that has lost its last worker has to start another
_RESUME = "the finished points are saved, so the same command resumes"


def _task() -> Callable[..., Result]:
    """A local function travels as code. Any other goes by name, which the scheduler would have to import."""

    def cgra_map_point(*arguments: Any) -> Any:
        from cgra_map.sweep.worker import run_point

        return run_point(*arguments)

    return cgra_map_point


class _Watch:
    """Says when the cluster has no workers. It waits for the first, which may be in a job queue, without limit."""

    def __init__(self, client: Any, address: str, progress: Callable[[str], None]) -> None:
        self.client, self.address, self.progress = client, address, progress
        self.last_seen: float | None = None
        self.is_waiting = False

    def check(self) -> None:
        try:
            has_workers = self.client.status == "running" and bool(self.client.nthreads())
        except OSError:
            has_workers = False
        if self.client.status != "running":
            raise CgraError(f"the Dask scheduler at {self.address} no longer answers; {_RESUME}")
        if has_workers:
            self.last_seen = time.monotonic()
        elif self.last_seen is None:
            if not self.is_waiting:
                self.progress("the cluster has no workers yet; waiting for one")
        elif not self.is_waiting:
            self.progress(f"the cluster has lost its last worker; waiting {REPLACEMENT_SECONDS} s for another")
        elif time.monotonic() > self.last_seen + REPLACEMENT_SECONDS:
            raise CgraError(f"the cluster at {self.address} has no workers left; {_RESUME}")
        self.is_waiting = not has_workers


def on_cluster(points: list[Point], address: str, progress: Callable[[str], None]) -> Iterator[tuple[Point, Result]]:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask: run `pip install ".[cluster]"` in the cgra-map checkout') from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # else it logs a traceback before our message
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        watch, task = _Watch(client, address, progress), _task()
        watch.check()
        pending = {client.submit(task, *point.arguments, pure=False): point for point in points}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in pending:
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=_POLL_SECONDS)
                result = future.result(timeout=_POLL_SECONDS)
            except queue.Empty:
                watch.check()
                continue
            except TimeoutError:  # the result was lost with its worker, and is being made again
                future.add_done_callback(finished.put)
                watch.check()
                continue
            except Exception as error:  # whatever went wrong on a worker fails only its point
                watch.check()
                result = {"error": f"the worker failed: {error!r}"}
            future.release()
            yield pending.pop(future), result
