"""Time one call in a fresh process, with the memory that it adds."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import psutil


class Measure(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float  # beyond what the process held before the call
    result: Any


def measure(call):
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start, cpu_start = time.perf_counter(), time.process_time()
    result = call()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    done.set()
    watcher.join()
    return Measure(seconds, cpu_seconds, (peak - before) / 1e9, result)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
