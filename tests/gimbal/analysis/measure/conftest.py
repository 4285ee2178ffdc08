import numpy as np
import pytest

from gimbal.analysis.measure.sightings import angles_of


@pytest.fixture
def table(tmp_path):
    """Writes what a station at `place` would see of these points."""
    random, made = np.random.default_rng(3), []

    def write(times, points, place, *, noise=0.003, turn=0.0, late=0.0):
        angles = np.array(angles_of(points - place)) + random.normal(0, noise, (2, len(times)))
        rows = np.column_stack([times + late, (angles[0] + turn) % 360, angles[1]])
        made.append(tmp_path / f"station{len(made)}.csv")
        np.savetxt(made[-1], rows, "%.6f", ",", header="time,bearing,elevation", comments="")
        return made[-1]

    return write
