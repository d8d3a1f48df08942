"""Clocks and order statistics. Times are in milliseconds."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import quantiles


@contextmanager
def timed(samples: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    samples.append((time.perf_counter() - started) * 1000)


def p95(samples: Sequence[float]) -> float:
    return quantiles(samples, n=20, method="inclusive")[-1]
