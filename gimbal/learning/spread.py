"""Random rigs, flights and trackers, so that one net can serve rigs that it never saw."""

import math
from typing import Any

import numpy as np

from gimbal.control.scales import dead_time
from gimbal.rig import Rig
from gimbal.sim.fast import Vision
from gimbal.sim.scenario import Scenario
from gimbal.sim_table import true_value

MISSTATED_SHARE = 0.35  # of rigs, whose true delays differ from their file's
MOST_MISSTATED = 0.2
FLAWLESS_SHARE = 0.25  # of rigs, which are rigid and give clean pictures
MOUNTS_HZ = (3.0, 40.0)
_DELAYS = (("camera", "latency_ms"), ("head", "command_delay_ms"), ("head", "response_time_ms"))
PAPER_FOCAL_PX = 50_000 / 5.5


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.3g}")


def random_rig(rng: np.random.Generator, name: str, size: tuple[int, int] | None = None, flawless: bool = False) -> Rig:
    """Anything from a direct-drive mount with a machine-vision camera to a geared head with a network camera."""
    slowness = rng.random()

    def between(quick: float, slow: float) -> float:
        return round(quick * (slow / quick) ** slowness * log_uniform(rng, 0.65, 1.5), 1)

    width, height = size or ((640, 480), (1280, 720), (1920, 1080), (2048, 2048))[rng.integers(4)]
    axis = {"max_speed": round(rng.uniform(40, 120)), "max_acceleration": between(300, 100)}
    focal_length_mm, about_fps = between(50, 15), between(70, 22)
    camera = {
        "width": width,
        "height": height,
        "pixel_size_um": 5.0,
        "focal_length_mm": focal_length_mm,
        "fps": min((25, 30, 50, 60, 100), key=lambda fps: abs(fps - about_fps)),
        "latency_ms": between(10, 170),
    }
    head = {"command_delay_ms": between(5, 45), "response_time_ms": between(9, 75)}
    sim = {"report_period_ms": between(4, 60), "jitter_ms": between(0.3, 2.5)}
    if rng.random() < MISSTATED_SHARE:
        error = 1 + rng.uniform(-MOST_MISSTATED, MOST_MISSTATED)
        stated = head | {"latency_ms": camera["latency_ms"]}
        sim |= {key: round(value * error * rng.uniform(0.95, 1.05), 1) for key, value in stated.items()}
    if rng.random() < slowness**2:
        sim |= {"encoder_step": log_uniform(rng, 0.002, 0.015), "backlash": log_uniform(rng, 0.001, 0.015)}
        head["speed_step"] = log_uniform(rng, 0.05, 0.4)
    if rng.random() > FLAWLESS_SHARE and not flawless:
        sim |= _flaws(rng, math.degrees(0.005 / focal_length_mm), axis["max_acceleration"], camera["fps"])
    axes = {"azimuth": axis | {"limits": "continuous"}, "pitch": axis | {"limits": (-40.0, 90.0)}}
    return Rig.model_validate({"name": name, "camera": camera, "head": head | axes, "sim": sim})


def _flaws(rng: np.random.Generator, pixel: float, acceleration: float, fps: float) -> dict[str, Any]:
    mount_hz = log_uniform(rng, *MOUNTS_HZ)
    flaws: dict[str, Any] = {
        "mount_hz": mount_hz,
        "pitch": {"mount_hz": float(np.clip(round(mount_hz * log_uniform(rng, 0.7, 1.4), 2), *MOUNTS_HZ))},
        "mount_damping": log_uniform(rng, 0.02, 0.12),
        "gust_deg": log_uniform(rng, 0.02 * pixel, 0.5 * pixel),
        "max_acceleration": round(acceleration * rng.uniform(0.8, 1.15)),
        "ripple": log_uniform(rng, 0.0005, 0.01),
        "friction": log_uniform(rng, 0.003, 0.1),
    }
    sometimes = {
        "loop_damping": round(rng.uniform(0.55, 0.9), 2),
        "shimmer_px": log_uniform(rng, 0.05, 0.6),
        "distortion": round(rng.uniform(-0.05, 0.02), 3),
        "dropped_frames": log_uniform(rng, 0.002, 0.03),
        "dust": int(rng.integers(1, 6)),
        "rolling_shutter_ms": round(rng.uniform(200, 900) / fps, 1),
        "auto_exposure": True,
        "h264_kbit_s": log_uniform(rng, 1500, 8000),
        "cloud_drift": log_uniform(rng, 0.02, 0.4),
    }
    flaws |= {key: value for key, value in sometimes.items() if rng.random() < 0.6}
    return flaws | ({"dim_fps": fps / 2, "dim_from_s": round(rng.uniform(2, 10), 1)} if rng.random() < 0.08 else {})


def misdescribed(rig: Rig, rng: np.random.Generator) -> Rig:
    """The same true rig, whose file has each delay wrong by up to a factor of three, and the focal length of two."""
    changes: dict[str, float] = {}
    for table, key, factor in (*((*each, 3) for each in _DELAYS), ("camera", "focal_length_mm", 2)):
        true = true_value(getattr(rig.sim, key), getattr(getattr(rig, table), key))
        changes |= {f"sim.{key}": true, f"{table}.{key}": true * log_uniform(rng, 1 / factor, factor)}
    return rig.changed(changes)


def random_vision(rng: np.random.Generator) -> Vision:
    return Vision(noise_px=log_uniform(rng, 0.01, 0.3), wander_px=log_uniform(rng, 0.02, 0.6))


def paper_flight(rig: Rig, speed: float) -> Scenario:
    """The paper's UAV. A rig with a longer lens than the paper's sees it from further away, at the same size."""
    farther = max(rig.camera.focal_px / PAPER_FOCAL_PX, 1.0)
    return Scenario.load("uav").at_speed(speed).changed({"objects.uav.shuttle.centre": (0, 100 * farther, 8 * farther)})


def weaving_flight(rig: Rig, speed: float, rng: np.random.Generator) -> Scenario:
    """The same flight with sways on top, from hardly any up to what the rig can just follow."""
    flight = paper_flight(rig, speed)
    metres_per_px = max(100 / rig.camera.focal_px, 100 / PAPER_FOCAL_PX)
    bearable = 0.05 * min(rig.camera.width, rig.camera.height) * metres_per_px / dead_time(rig) ** 2
    agility = min(log_uniform(rng, 0.4, 8), bearable / 3)  # m/s² of each sway
    sways = []
    for period in (rng.uniform(5, 9), rng.uniform(2.8, 5), rng.uniform(1.5, 2.8)):
        metres = agility * (period / math.tau) ** 2 * rng.uniform(0.2, 1, 3) * (1, 0.3, 0.5)
        sways.append({"amplitude": metres.tolist(), "period_s": period, "phase": rng.uniform(0, 360)})
    height = flight.positions(0.0)[0, 1:] * (1, rng.uniform(1.5, 3))
    return flight.changed({"objects.uav.sway": sways, "objects.uav.shuttle.centre": (0, *height.tolist())})


def darting_flight(rig: Rig, rng: np.random.Generator) -> Scenario:
    """Acceleration that changes abruptly, as with a stick, a motor that lights or a canopy that opens."""
    metres_per_px, step = 100 / rig.camera.focal_px, 0.04
    hardest = log_uniform(rng, 0.4, 25) / dead_time(rig) ** 2 * metres_per_px
    hardest = min(hardest, 100 * math.radians(rig.head.azimuth.max_acceleration) / 5)
    points, place, speed, push = [], np.array([0.0, 100, 25]), np.zeros(3), np.zeros(3)
    wanted, until, onset_s = np.zeros(3), rng.uniform(0.3, 2), log_uniform(rng, 0.05, 0.3)
    for time in np.arange(0, 20, step):
        if time > until:
            until, wanted = time + log_uniform(rng, 0.5, 3), hardest * rng.uniform(-1, 1, 3) * (1, 0, 0.6)
            wanted = wanted * (rng.random() < 0.7) - speed / 3 - (place - (0, 100, 25)) / 10
        push += (wanted - push) * -math.expm1(-step / onset_s)
        place, speed = place + (speed + push * step / 2) * step, speed + push * step
        points.append([float(time), *place.tolist()])
    return Scenario.model_validate(
        {"seconds": 20, "objects": {"uav": {"model": "multirotor", "size": 0.5, "waypoints": {"points": points}}}}
    )


def hover(rig: Rig) -> Scenario:
    return paper_flight(rig, 0.0).changed({"objects.uav.sway": ()})
