"""What the usual clocks do not show."""

import ctypes
import time

_UNSYNCHRONISED_US = 16_000_000  # where the kernel's bound stays while nothing sets the clock, as timedatectl reads it


class _Timex(ctypes.Structure):
    """The start of adjtimex(2)'s structure. With `modes` 0 the call only reads."""

    _fields_ = (
        ("modes", ctypes.c_uint),
        ("offset", ctypes.c_long),
        ("freq", ctypes.c_long),
        ("maxerror", ctypes.c_long),
        ("rest", ctypes.c_long * 64),
    )


def utc_error_s() -> float | None:
    """The kernel's bound on how far this computer's clock is from UTC. None unless a time service keeps it."""
    state = _Timex()
    answered = ctypes.CDLL(None).adjtimex(ctypes.byref(state)) >= 0
    return state.maxerror / 1e6 if answered and state.maxerror < _UNSYNCHRONISED_US else None


def asleep_s() -> float:
    """How long this computer has been suspended, which `time.monotonic` leaves out."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
