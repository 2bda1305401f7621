"""Runs the points that have no saved result yet, here or on a Dask cluster."""

import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from cgra_map.dfg.errors import InputError
from cgra_map.files import write_files
from cgra_map.sweep.points import Point
from cgra_map.sweep.worker import run_point

Result = dict[str, Any]
_CONNECT_SECONDS = 10


def _arguments(point: Point) -> tuple[Any, ...]:
    return point.kernel.file_name, point.kernel.content, point.kernel.inputs, point.description, point.options


def _locally(points: list[Point], jobs: int | None) -> Iterator[tuple[Point, Result]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(jobs or cores)
    try:
        futures = {pool.submit(run_point, *_arguments(point)): point for point in points}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(points: list[Point], address: str) -> Iterator[tuple[Point, Result]]:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask: run `pip install ".[cluster]"` in the cgra-map checkout') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        futures = {client.submit(run_point, *_arguments(point), pure=False): point for point in points}
        for future in distributed.as_completed(futures):
            try:
                result = future.result()
            except Exception as error:  # whatever went wrong on a worker fails only its point
                result = {"error": f"the worker failed: {error!r}"}
            yield futures[future], result


def _saved(path: Path) -> Result | None:
    try:
        result: Result = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return result if result.get("is_final") else None


def run_points(
    points: list[Point], folder: Path, jobs: int | None, scheduler: str | None, progress: Callable[[str], None]
) -> list[Result]:
    store = folder / "points"
    results = {point.key: saved for point in points if (saved := _saved(store / f"{point.key}.json"))}
    pending = [point for point in points if point.key not in results]
    progress(f"{len(results)} of {len(points)} points are already done")
    for point, result in _on_cluster(pending, scheduler) if scheduler else _locally(pending, jobs):
        results[point.key] = result
        write_files(store, {f"{point.key}.json": json.dumps(result)})
        progress(f"{len(results)} of {len(points)}: {point.kernel.name} on {point.arch}")
    return [results[point.key] for point in points]
