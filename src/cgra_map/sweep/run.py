"""Runs the points that have no saved result yet, here or on a Dask cluster."""

import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from cgra_map.files import write_files
from cgra_map.sweep.cluster import on_cluster
from cgra_map.sweep.points import Point, Result
from cgra_map.sweep.worker import run_point


def _locally(points: list[Point], jobs: int | None) -> Iterator[tuple[Point, Result]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(jobs or cores)
    try:
        futures = {pool.submit(run_point, *point.arguments): point for point in points}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _saved(path: Path) -> Result | None:
    try:
        result = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    return result if isinstance(result, dict) and result.get("is_final") else None


def run_points(
    points: list[Point], store: Path, jobs: int | None, scheduler: str | None, progress: Callable[[str], None]
) -> list[Result]:
    results = {point.key: saved for point in points if (saved := _saved(store / f"{point.key}.json"))}
    pending = [point for point in points if point.key not in results]
    progress(f"{len(results)} of {len(points)} points are already done")
    for point, result in on_cluster(pending, scheduler, progress) if scheduler else _locally(pending, jobs):
        results[point.key] = result
        write_files(store, {f"{point.key}.json": json.dumps(result)})
        progress(f"{len(results)} of {len(points)}: {point.kernel.name} on {point.arch}")
    return [results[point.key] for point in points]
