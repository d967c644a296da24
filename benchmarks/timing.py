"""Timing that treats rivals alike: they take turns, and each is judged by its median turn or by its best."""

import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

TURN_SECONDS = 0.03


def side_by_side(*rivals: Callable[[], object], turns: int = 15) -> list[float]:
    """Seconds a call for each rival, after a call that compiles and warms it."""
    repeats = []
    for rival in rivals:
        rival()
        start = time.perf_counter()
        rival()
        repeats.append(max(1, round(TURN_SECONDS / (time.perf_counter() - start))))
    times = [
        [timeit.timeit(rival, number=n) / n for rival, n in zip(rivals, repeats, strict=True)] for _ in range(turns)
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def best_of(*rivals: Callable[[], object], seconds: float = 0, least_turns: int = 3) -> list[float]:
    """Seconds of processor time a call, for warm rivals on one thread. They take turns for about that long in all.

    Every call of a rival must do the same work. Noise then only adds time, so the least counts.
    """
    times, end = [], time.perf_counter() + seconds
    while len(times) < least_turns or time.perf_counter() < end:
        times.append([timeit.timeit(rival, timer=time.process_time, number=1) for rival in rivals])
    return [min(column) for column in zip(*times, strict=True)]


@contextlib.contextmanager
def in_two_processes(half: Callable[[int], object]) -> Iterator[Callable[[], None]]:
    """A rival that runs half(0) and half(1) in processes that share nothing: the most that two cores give just now."""
    context = multiprocessing.get_context("fork")
    turn = context.Barrier(3)

    def serve(which: int) -> None:
        while True:
            turn.wait()
            half(which)
            turn.wait()

    def run() -> None:
        turn.wait()
        turn.wait()

    children = [context.Process(target=serve, args=(which,), daemon=True) for which in range(2)]
    for child in children:
        child.start()
    try:
        yield run
    finally:
        for child in children:
            child.kill()


def output_of(program: str, cache: str, *arguments: str) -> str:
    """Of a new process."""
    command = [sys.executable, "-c", program, *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["TORSOR_CACHE"] = cache
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_to_run(program: str, cache: str, *arguments: str) -> float:
    """Of a new process, to the end of its last line."""
    start = time.perf_counter()
    output_of(program + "import os; os._exit(0)", cache, *arguments)
    return time.perf_counter() - start


def peak_bytes() -> int:
    """Of this process's resident memory."""
    if sys.platform == "linux":  # where getrusage also counts the parent's peak
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
