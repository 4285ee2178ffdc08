import random
from itertools import pairwise

from drivers.timing import ClockMap


def test_a_drifting_clock_is_mapped_free_of_delivery_jitter():
    rng, clock, errors = random.Random(0), ClockMap(), []
    for step in range(6000):
        true = step * 0.01
        mapped = clock.map(true * (1 - 100e-6) - 5000, true + rng.expovariate(1 / 0.003))
        errors.append(abs(mapped - true))
    assert max(errors[200:]) < 0.0005


def test_a_clock_that_restarts_never_takes_time_backwards():
    clock = ClockMap()
    mapped = [clock.map(step % 50 * 0.01, step * 0.01) for step in range(200)]
    assert all(a < b for a, b in pairwise(mapped))
    assert abs(mapped[-1] - 1.99) < 1e-6
