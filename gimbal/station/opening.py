"""Puts a Station together, and takes it apart in a safe order."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import cv2

from gimbal.follower import Follower
from gimbal.recording.recorder import Recorder
from gimbal.recording.ring import FrameRing
from gimbal.station.devices import Devices, open_devices
from gimbal.station.requests import Stop
from gimbal.station.setup import Setup
from gimbal.station.station import Station

Opener = Callable[[Setup, ExitStack], tuple[Setup, Devices]]


@contextmanager
def open_station(setup: Setup, opener: Opener = open_devices) -> Iterator[Station]:
    """A disarmed Station. However the block ends, the head is stopped before anything else is closed."""
    with ExitStack() as stack:
        setup, devices = opener(setup, stack)
        rig, law = setup.rig, setup.law
        follower = Follower(rig, law=law.law, gamma=law.gamma, net=law.net, seed=setup.seed)
        ring = FrameRing.for_preroll(rig.camera, rig.recording) if setup.recordable else None
        recorder = stack.enter_context(closing(Recorder(setup, ring, devices))) if ring else None
        station = Station(setup, devices, follower, ring, recorder)
        if not setup.lockstep:
            if ring:
                ring.claim_memory()
            stack.enter_context(_low_latency())
        stack.callback(station.request, Stop())
        yield station


@contextmanager
def _low_latency() -> Iterator[None]:
    interval, threads = sys.getswitchinterval(), cv2.getNumThreads()
    sys.setswitchinterval(0.0005)  # by default a camera's thread can hold up the loop for 5 ms
    cv2.setNumThreads(1)  # our crops are too small to gain from its pool
    gc.freeze()  # a full collection over numba's and scipy's objects takes several frames
    try:
        yield
    finally:
        gc.unfreeze()
        cv2.setNumThreads(threads)
        sys.setswitchinterval(interval)
