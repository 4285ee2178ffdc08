import numpy as np
import pytest

from gimbal.errors import InputError
from gimbal.uav.networks import perceptron
from gimbal.uav.trajectory.actor import FEATURES, load_actor_layers
from gimbal.uav.trajectory.export import icarus_is_installed, simulate, write_project
from gimbal.uav.trajectory.fixed_point import FixedPointActor

needs_icarus = pytest.mark.skipif(not icarus_is_installed(), reason="needs Icarus Verilog")


def test_fixed_point_rounds_half_up_rectifies_and_saturates():
    half = FixedPointActor([np.array([[128, 0]])], weight_fraction_bits=8)
    assert half.integers(np.array([[3], [-3]])).tolist() == [[2], [-1]]
    large = FixedPointActor([np.array([[1024, 0]]), np.array([[-512, 0], [0, 256]])], weight_fraction_bits=8)
    assert large.integers(np.array([[30000], [-5]])).tolist() == [[-32768, 1024], [0, 1024]]


def test_fixed_point_stays_close_to_float():
    stack, features = load_actor_layers(), np.random.default_rng(0).normal(size=(200, FEATURES))
    assert FixedPointActor.of(stack)(features) == pytest.approx(perceptron(stack, features), abs=0.01)


@needs_icarus
def test_the_core_matches_bit_for_bit_within_a_tenth_of_a_millisecond(tmp_path):
    write_project(FixedPointActor.of(load_actor_layers()), tmp_path, vectors=10)
    simulation = simulate(tmp_path)
    assert (simulation.vectors, simulation.mismatches) == (10, 0)
    assert simulation.cycles <= 10_000


@needs_icarus
def test_the_core_saturates_as_the_model_does_and_the_bench_sees_one_wrong_bit(tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(9, FEATURES + 1), (5, 10), (4, 6)]
    write_project(FixedPointActor([rng.integers(-(2**15), 2**15, shape) for shape in shapes], 13), tmp_path, vectors=20)
    assert simulate(tmp_path).mismatches == 0
    first, *rest = (tmp_path / "test_outputs.hex").read_text().split()
    assert {"7fff", "8000"} <= set(rest)
    (tmp_path / "test_outputs.hex").write_text("\n".join([f"{int(first, 16) ^ 1:04x}", *rest]))
    assert simulate(tmp_path).mismatches == 1


def test_an_edited_project_is_not_replaced_unasked(tmp_path):
    (tmp_path / "actor_core.v").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_project(FixedPointActor.of(load_actor_layers()), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["actor_core.v"]
