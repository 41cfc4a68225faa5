"""Time and peak memory of read_table, as ratios to plain pandas.read_csv in the same run.

Each shape is read at a quarter of its size and in full. Linear cost shows as a growth near 4.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from bayesrank.read.files import read_table

SHAPES = {"wide": (100, 50_000), "long": (1_000_000, 10)}
READERS = {"pandas": pd.read_csv, "bayesrank": read_table}


def write(path, rows, columns, messy):
    """A messy file has semicolons, decimal commas, and "?" in one cell of fifty."""
    rng = np.random.default_rng(0)
    words = np.array([f"{value:.4f}" for value in rng.normal(size=100_000)], dtype=object)
    if messy:
        words[::50] = "?"
    dialect = str.maketrans(",.", ";,") if messy else {}
    with path.open("w") as file:
        file.write(",".join(f"v{index}" for index in range(columns)).translate(dialect) + "\n")
        for block in np.array_split(np.arange(rows), 20):
            cells = rng.choice(words, (len(block), columns)).tolist()
            file.write("".join(",".join(row) + "\n" for row in cells).translate(dialect))


def measure(reader, path):
    """Seconds, and the peak growth of resident memory in MB."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        start = time.perf_counter()
        result = READERS[reader](path)
        seconds = time.perf_counter() - start
        sizes.append(process.memory_info().rss)
        del result
    finally:
        done.set()
        watcher.join()
    return np.array([seconds, (max(sizes) - sizes[0]) / 1e6])


def in_new_process(reader, path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, reader, path).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full size")
    scale = parser.parse_args().scale
    print("pandas reads the clean file of each size. Pairs are time / memory.")
    print(f"{'file':<28}{'s / MB':>16}{'ratio to pandas':>18}{'growth':>14}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for shape, (all_rows, all_columns) in SHAPES.items():
            smaller = {}
            for share in (scale / 4, scale):
                rows = int(all_rows * (share if shape == "long" else 1))
                columns = int(all_columns * (share if shape == "wide" else 1))
                for style in ("clean", "messy"):
                    write(path, rows, columns, messy=style == "messy")
                    if style == "clean":
                        plain = in_new_process("pandas", path)
                    cost = in_new_process("bayesrank", path)
                    growth = pair(cost / smaller[style]) if style in smaller else ""
                    smaller[style] = cost
                    name = f"{style} {rows:,} x {columns:,}"
                    print(f"{name:<28}{pair(cost):>16}{pair(cost / plain):>18}{growth:>14}")


def pair(values):
    return f"{values[0]:.1f} / {values[1]:.1f}"
