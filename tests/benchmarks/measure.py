"""What the benchmarks share. The sides of a ratio run in turn."""

import gc
import random
import statistics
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


def paired(base, *others, rounds):
    """The median time of `base`, and the median ratio of each other to it within a round.

    For sides that differ by less than the machine drifts. A round runs them in a random order.
    """
    gc.freeze()
    times = {function: [] for function in (base, *others)}
    for _ in range(rounds):
        for function in random.sample(list(times), len(times)):
            start = time.perf_counter()
            function()
            times[function].append(time.perf_counter() - start)
    ratios = [[a / b for a, b in zip(times[other], times[base], strict=True)] for other in others]
    return statistics.median(times[base]), [statistics.median(each) for each in ratios]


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
