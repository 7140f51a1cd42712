"""What the benchmarks share. Each ratio's two sides run in turn, and the best round is kept."""

import gc
import time
import tracemalloc


def best(*functions, rounds=5):
    gc.freeze()  # or one full collection over the imported modules would look like growth
    times = [[] for _ in functions]
    for _ in range(rounds):
        for function, taken in zip(functions, times, strict=True):
            gc.collect()
            start = time.perf_counter()
            function()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def peak(function):
    tracemalloc.start()
    function()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def report(what, ours, theirs, unit="s"):
    print(
        f"{what}: {ours:.4g} {unit} against {theirs:.4g} {unit}, ratio {ours / theirs:.3g}",
        flush=True,
    )
