"""What the usual clocks do not show."""

import time


def asleep_s() -> float:
    """How long this computer has been suspended, which `time.monotonic` leaves out."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
