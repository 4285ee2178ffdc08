"""Wire-level emulators: any `Head` behind a real protocol, on loopback or a pseudo-terminal."""

from drivers.emulators.protocols import PROTOCOLS, emulate, rig_changes
from drivers.emulators.server import FAULTS, Emulator

__all__ = ["FAULTS", "PROTOCOLS", "Emulator", "emulate", "rig_changes"]
