"""The simulated rig behind real protocols."""

from drivers.emulators import rig_changes
from gimbal.rig import Rig
from gimbal.sim.settings import true_value


def wired(rig: Rig, protocol: str) -> Rig:
    """The rig as it is with its head behind this protocol, for both the simulation and the station.

    The emulator adds the wire's delay and sparse reports for real, so the simulated drive keeps only its own delay.
    """
    own = {
        "sim.command_delay_ms": true_value(rig.sim.command_delay_ms, rig.head.command_delay_ms),
        "sim.report_period_ms": 1,
    }
    return rig.changed(rig_changes(protocol, *rig.head.axes, rig.head.command_delay_ms) | own)
