from itertools import pairwise

import numpy as np
import pytest

from gimbal import InputError, weights
from gimbal.control import qnet
from gimbal.control.controller import Controller
from gimbal.control.qnet import GAMMAS, SIZES, QNet
from gimbal.control.scales import pace, pixel
from gimbal.sim import fast


def random_net(law="predictive", scaling="rig"):
    rng = np.random.default_rng(3)
    layers = [(rng.normal(0, a**-0.5, (b, a)), rng.normal(0, 0.02, b)) for a, b in pairwise(SIZES)]
    return QNet(law, layers, scaling, {"seed": 3})


@pytest.mark.parametrize("scaling", ["rig", "degrees"])
def test_each_step_takes_the_gamma_of_the_highest_q_value(servo, swaying, tmp_path, scaling):
    net = random_net(scaling=scaling)
    net.save(path := tmp_path / "net.safetensors")
    output = fast.fly(Controller(servo, net=path), swaying, 4).output
    values = np.stack([output[name].ravel() for name in ("theta", "omega", "alpha")], axis=1)
    if scaling == "rig":
        values = qnet.scaled_inputs(values, pixel(servo), pace(servo, "predictive"))
    for weight, bias in net.layers[:-1]:
        values = np.maximum(values @ weight.T + bias, 0)
    best = GAMMAS[(values @ net.layers[-1][0].T + net.layers[-1][1]).argmax(axis=1)]
    assert (output["gamma"].ravel() == best).mean() > 0.99
    assert len(set(best)) > 1


def test_scaled_inputs_are_the_same_on_any_rig_and_on_either_side():
    state = np.array([[0.02, -0.5, 3.0]])
    scaled = qnet.scaled_inputs(state, 0.01, 0.02)
    assert scaled[0] == pytest.approx(np.arcsinh([2, -1, 0.12]))
    assert qnet.scaled_inputs(-3 * state / (1, 2, 4), 0.03, 0.04) == pytest.approx(scaled)


def test_a_net_keeps_its_law_scaling_and_details(tmp_path):
    random_net("paper", "degrees").save(path := tmp_path / "net.safetensors")
    net = QNet.load(path)
    assert (net.law, net.scaling, net.details) == ("paper", "degrees", {"seed": 3})


def test_a_net_for_another_law_is_refused(servo, tmp_path):
    random_net("paper").save(path := tmp_path / "net.safetensors")
    for net in (path, QNet.load(path)):
        with pytest.raises(InputError, match="trained for the paper law"):
            Controller(servo, "predictive", net=net)


def test_a_damaged_or_misshapen_net_is_refused(tmp_path):
    random_net().save(path := tmp_path / "net.safetensors")
    path.write_bytes(path.read_bytes()[:-4] + b"\0\0\0\1")
    with pytest.raises(InputError, match="damaged"):
        QNet.load(path)
    tensors = {f"{kind}{n}": np.zeros(3, np.float32) for kind in ("weight", "bias") for n in range(4)}
    weights.save(path, qnet.KIND, tensors, {"law": "paper", "scaling": "rig"})
    with pytest.raises(InputError, match="must be 3-100-100-100-10"):
        QNet.load(path)
    weights.save(path, qnet.KIND, tensors, {})
    with pytest.raises(InputError, match="not a complete Q-net"):
        QNet.load(path)
