"""RotorPy's Hummingbird behind our vehicle interface, as an independent judge. RotorPy is an optional extra."""

import numpy as np

from gimbal.errors import InputError
from gimbal.uav.arrays import Array
from gimbal.uav.quadrotor import CONTROL_PERIOD, Quadrotors


class RotorPyQuadrotors(Quadrotors):
    """Takes its parameters, mixer, aerodynamics and integrator from RotorPy; only the storage is ours."""

    def __init__(self, count: int) -> None:
        try:
            from rotorpy.vehicles.hummingbird_params import quad_params
            from rotorpy.vehicles.multirotor import Multirotor
        except ModuleNotFoundError:
            raise InputError("flying in RotorPy needs that package: pip install rotorpy") from None
        self._models = [Multirotor(quad_params, control_abstraction="cmd_ctbm") for _ in range(count)]
        super().__init__(count)

    def step(self, wrench: Array, wind: Array) -> None:
        fields = {
            "x": self.position,
            "v": self.velocity,
            "q": self.quaternion,
            "w": self.body_rates,
            "rotor_speeds": self.rotor_speeds,
        }
        for n, model in enumerate(self._models):
            model.mass, model.tau_m = self.mass[n], self.motor_lag[n]
            model.weight = np.array([0, 0, -model.mass * model.g])
            command = {"cmd_thrust": wrench[n, 0], "cmd_moment": wrench[n, 1:]}
            state = model.step(
                {"wind": wind[n]} | {key: rows[n] for key, rows in fields.items()}, command, CONTROL_PERIOD
            )
            for key, rows in fields.items():
                rows[n] = state[key]
            self.acceleration[n] = model.statedot(state, command, CONTROL_PERIOD)["vdot"]
        self.refresh_rotation()
