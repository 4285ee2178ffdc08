"""The rig file's `[head.akd]` table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from drivers.specs import AxisSpec, HeadSettings, Host, Settings

Register = Annotated[int, Field(ge=0, le=65532)]


class Registers(Settings):
    """Zero-based Modbus addresses. All values take two registers, high word first, but the position takes four."""

    enable: Register = Field(default=254, description="DRV.EN")
    disable: Register = Field(default=236, description="DRV.DIS")
    clear_faults: Register = Field(default=224, description="DRV.CLRFAULTS")
    speed: Register = Field(default=852, description="VL.CMDU")
    position: Register = Field(default=588, description="PL.FB")
    status: Register = Field(default=944, description="MODBUS.DRVSTAT")
    fault: Register = Field(default=954, description="DRV.FAULT1")
    motion_status: Register = Field(default=268, description="DRV.MOTIONSTAT")
    mode: Register = Field(default=270, description="DRV.OPMODE")
    command_source: Register = Field(default=226, description="DRV.CMDSOURCE")
    scale_in: Register = Field(default=974, description="MODBUS.PIN")
    scale_out: Register = Field(default=976, description="MODBUS.POUT")
    scale_bits: Register = Field(default=978, description="MODBUS.PSCALE")


class DriveSettings(Settings):
    host: Host = Field(description="IP address or name of the drive's service port", examples=["192.0.2.11"])
    tcp_port: int = Field(default=502, ge=1, le=65535, description="TCP port of Modbus")
    unit: int = Field(default=1, ge=0, le=255, description="Modbus unit id")
    counts_per_turn: float = Field(
        ge=360, le=2**40, description="Of the motor: 2^MODBUS.PSCALE × POUT / PIN", examples=[1048576]
    )
    speed_counts_per_turn: float | None = Field(
        default=None,
        ge=360,
        le=2**40,
        description="With MODBUS.SCALING 0: VL.CMDU for one motor turn a second",
        examples=[60000],
    )
    gear_ratio: float = Field(default=1, ge=0.001, le=100_000, description="Motor turns for one turn of the axis")
    zero: float = Field(default=0, description="The drive's position, in degrees of the axis, at our zero")
    needs_homing: bool = Field(default=True, description="false for an absolute encoder, which is always homed")

    @property
    def counts_per_degree(self) -> float:
        return self.counts_per_turn * self.gear_ratio / 360

    @property
    def speed_counts_per_degree(self) -> float:
        return (self.speed_counts_per_turn or self.counts_per_turn) * self.gear_ratio / 360


class PitchDriveSettings(DriveSettings):
    host: Host = Field(description="IP address or name of the drive's service port", examples=["192.0.2.12"])


class AkdSettings(HeadSettings):
    azimuth: DriveSettings = Field(description="The azimuth drive")
    pitch: PitchDriveSettings = Field(description="The pitch drive")
    registers: Registers = Field(default=Registers(), description="Modbus addresses, as listed in WorkBench's help")
    pause_ms: float = Field(default=20, ge=0, le=100, description="Between messages to a drive; Kollmorgen advises 20")
    reply_ms: float = Field(default=40, ge=5, le=2000, description="A reply that takes longer counts as lost")
    timeout_ms: float = Field(default=400, ge=50, le=10_000, description="No position for this long is a fault")
    release_on_close: bool = Field(default=False, description="Switch the motors off at exit; the camera may drop")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.azimuth.host, self.azimuth.tcp_port) == (self.pitch.host, self.pitch.tcp_port):
            raise ValueError("azimuth.host and pitch.host name the same drive")
        if self.timeout_ms < 6 * self.pause_ms:
            raise ValueError("timeout_ms must be at least 6 times pause_ms")
        return self

    @property
    def address(self) -> str:
        return "+".join(sorted(f"modbus://{drive.host}:{drive.tcp_port}" for drive in (self.azimuth, self.pitch)))

    @property
    def period(self) -> float:
        return self.pause_ms / 1000

    def check_axes(self, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        for name, drive, axis in (("azimuth", self.azimuth, azimuth), ("pitch", self.pitch, pitch)):
            if axis.max_speed * drive.speed_counts_per_degree >= 2**31 - 1:
                raise ValueError(f"{name}.max_speed does not fit 32 bits at this scaling; lower MODBUS.PSCALE")
