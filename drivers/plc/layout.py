"""The structures of the .TcDUT files, field for field, and the constants of GVL_Gimbal."""

from ctypes import Structure, c_double, c_int32, c_uint32

VERSION = 0x474D0002  # "GM" and a number. It ends each structure, so that a cut or shifted one is noticed
COUNTS_PER_DEGREE = 1e6  # speeds travel as integers: a NaN would raise an exception in the PLC and halt it

ENABLE, RESET, TRIGGER = 1, 2, 4  # Command.nFlags
ARMED, WATCHDOG = 1, 2  # Status.nFlags
READY, HOMED, BUSY = 1, 2, 4  # AxisStatus.nFlags


class Command(Structure):
    _fields_ = (
        ("nAzimuthSpeed", c_int32),
        ("nPitchSpeed", c_int32),
        ("nCounter", c_uint32),
        ("nArmCode", c_uint32),
        ("nFlags", c_uint32),
        ("nVersion", c_uint32),
    )


class AxisStatus(Structure):
    _fields_ = (
        ("fPosition", c_double),
        ("fSpeed", c_double),
        ("fMaxSpeed", c_double),
        ("fMaxAcceleration", c_double),
        ("fNcCycle", c_double),
        ("nError", c_uint32),
        ("nFlags", c_uint32),
    )


class Status(Structure):
    _fields_ = (
        ("fTime", c_double),
        ("fCycle", c_double),
        ("stAzimuth", AxisStatus),
        ("stPitch", AxisStatus),
        ("nCounter", c_uint32),
        ("nArmCode", c_uint32),
        ("nFlags", c_uint32),
        ("nVersion", c_uint32),
    )
