"""Runs pieces of a search in threads, so that the main one can take Ctrl-C. That ends the search, not the run."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from cgra_map.mapper.task import Budget


def side_by_side[Job, Result](budget: Budget, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`work` must soon return once the budget is spent."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(work, job) for job in jobs]
        try:
            wait(futures)
        except KeyboardInterrupt:
            budget.stopped_by = "interrupt"
    return [future.result() for future in futures]
