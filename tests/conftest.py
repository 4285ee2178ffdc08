import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--stress-runs", type=int, default=20, help="how many seeded runs the stress test makes")


def pytest_generate_tests(metafunc):
    if "stress_seed" in metafunc.fixturenames:
        metafunc.parametrize("stress_seed", range(metafunc.config.getoption("stress_runs")))
