import logging
import os
import uuid

import pytest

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


@pytest.fixture(scope="session", autouse=True)
def apart_from_the_users_own(tmp_path_factory):
    """No test may stop a real station, or write in the real log."""
    os.environ.update(GIMBAL_GROUP=uuid.uuid4().hex, XDG_STATE_HOME=str(tmp_path_factory.mktemp("state")))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def internal_errors():
    """A Station outlives its bugs, so they must fail a test some other way. A test that expects some takes them out."""
    records, handler = [], logging.Handler(logging.ERROR)
    handler.emit = records.append
    logging.getLogger("gimbal").addHandler(handler)
    yield records
    logging.getLogger("gimbal").removeHandler(handler)
    assert not [logging.Formatter().format(record) for record in records]
