"""Sweep logs: one text table a run, with everything needed to learn from it in the header."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gimbal.control.output import OVERRIDES, TRACKING
from gimbal.control.qnet import GAMMAS, QNet, scaled_inputs
from gimbal.control.scales import pace, pixel
from gimbal.errors import InputError
from gimbal.learning.plan import LAWS, Ending, Run, action_of
from gimbal.rig import Rig
from gimbal.storage import toml_file
from gimbal.storage.files import read_text, write_atomically
from gimbal.storage.tables import MAX_BYTES, Table, parse_table

VERSION = 1
SUFFIXES = (".txt", ".csv", ".tsv")
AXES = ("azimuth", "pitch")
STATE = ("theta", "omega", "alpha")
GATE = len(OVERRIDES)  # one more override, which only the Station knows of
_OVERRIDE_WORDS = pl.Series([words.replace(" ", "_") or "none" for words in (*OVERRIDES, "safety gate")])
_UNITS = "time s | theta and deviation deg | omega and command deg/s | alpha deg/s^2"
_GREEK = {"θ": "theta", "ω": "omega", "α": "alpha"}
_NOTE = re.compile(r"([\w.]+)[\s,;]*[:=][\s,;]*(.*)")
_NAMED_GAMMA = re.compile(r"(?:gamma|γ)[\s_:=-]*([01]?[.,]\d+|1(?!\d))", re.IGNORECASE)


@dataclass(frozen=True)
class Log:
    """One run as read. Arrays have a row for each frame in which the target was seen, then one for each axis."""

    path: Path
    rig: Rig
    law: str
    vision: str
    time: np.ndarray
    drawn: np.ndarray  # γ was drawn at random in this frame
    states: np.ndarray  # θ, ω, α
    actions: np.ndarray  # index into GAMMAS
    usual: np.ndarray  # the γ that a draw took the place of
    deviations: np.ndarray
    commands: np.ndarray
    twin: tuple[np.ndarray, np.ndarray] | None = None  # deviations and commands of the same run without its draws


@dataclass(frozen=True)
class Flown:
    """One run as it happened: a row for each frame."""

    rig: Rig
    time: np.ndarray
    drawn: np.ndarray
    outputs: np.ndarray  # of the controller: see `control.state.Output.layout`
    ended: Ending
    twin: np.ndarray | None = None  # the outputs of the same run without its draws

    @property
    def seen(self) -> np.ndarray:
        seen = self.outputs["status"] == TRACKING
        return seen if self.twin is None else seen & (self.twin["status"] == TRACKING)

    def usual_gammas(self, net: QNet, axis: int) -> np.ndarray:
        """γ as it was, with the net's choice in the place of each draw."""
        gammas = self.outputs["gamma"][:, axis].copy()
        values = np.column_stack([self.outputs[name][self.drawn, axis] for name in STATE])
        if net.scaling == "rig":
            values = scaled_inputs(values, pixel(self.rig), pace(self.rig, net.law))
        for n, (weight, bias) in enumerate(net.layers):
            values = (np.maximum(values, 0) if n else values) @ weight.T + bias
        gammas[self.drawn] = GAMMAS[values.argmax(1)]
        return gammas


def write_log(path: Path, run: Run, flown: Flown, usual: QNet) -> None:
    sweep, outputs = run.sweep, flown.outputs
    notes = {
        "version": VERSION,
        "sweep": sweep.fingerprint,
        "law": sweep.law,
        "vision": sweep.vision,
        "target": "landmark" if sweep.landmark else "flown",
        "gamma": run.gamma or "switching",
        "speed": f"{run.speed:g} m/s at 100 m",
        "seed": sweep.seed,
        "ended": flown.ended,
        "units": _UNITS,
    }
    described = flown.rig.without_drivers().model_dump(include={"camera", "head", "sim"}, exclude_none=True)
    header = ["Gimbal sweep log", *(f"{key}: {value}" for key, value in [*notes.items(), *_flat("rig", described)])]
    columns: dict[str, Any] = {"time": flown.time, "drawn": flown.drawn.astype(np.int8)}
    for n, axis in enumerate(AXES):
        columns |= {f"{name}_{axis}": outputs[name][:, n] for name in (*STATE, "deviation")}
        columns[f"gamma_{axis}"] = pl.Series(outputs["gamma"][:, n]).round(1).cast(pl.String)
        columns[f"usual_{axis}"] = pl.Series(flown.usual_gammas(usual, n)).round(1).cast(pl.String)
        columns[f"command_{axis}"] = outputs["speeds"][:, n]
        columns[f"override_{axis}"] = _OVERRIDE_WORDS.gather(outputs["override"][:, n])
        if flown.twin is not None:
            columns[f"twin_deviation_{axis}"] = flown.twin["deviation"][:, n]
            columns[f"twin_command_{axis}"] = flown.twin["speeds"][:, n]
    table = pl.DataFrame(columns).filter(flown.seen).write_csv(separator="\t", float_precision=6)
    write_atomically(path, "".join(f"# {line}\n" for line in header) + table)


def find_logs(path: Path) -> list[Path]:
    """The file itself, or the tables anywhere under the folder."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    found = [file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES and file.is_file()]
    if not found:
        raise InputError(f"{path}: holds no logs ({', '.join(SUFFIXES)})")
    return sorted(found)


def read_log(path: Path, *, rig: Rig | None = None, law: str | None = None, gamma: float | None = None) -> Log:
    """Reads a sweep log, or a plain table of θ, ω and α. The options say what the file itself does not."""
    text = read_text(path, MAX_BYTES)
    swept = re.search("theta[_ ]azimuth", text[:100_000].lower())
    table = parse_table(text, path, swept[0] if swept else None)
    notes = {match[1].lower(): match[2].strip() for note in table.notes if (match := _NOTE.fullmatch(note))}
    if (version := notes.get("version", "1")) != str(VERSION):
        raise InputError(f"{path}: this release reads format version {VERSION}, not {version:.20}; upgrade Gimbal")
    logged_law = notes.get("law", "").lower() or law or (None if swept else "paper")
    rig = _rig(path, notes) or rig or (None if swept else Rig.load("paper"))
    if logged_law is None or rig is None:
        raise InputError(f"{path}: its header is missing, so give both --law and --rig")
    if logged_law not in LAWS or law not in (None, logged_law):
        raise InputError(f"{path}: made with the {logged_law:.20} law; expected {law or ' or '.join(LAWS)}")
    columns = _swept_columns(table) if swept else _plain_columns(table, rig, gamma)
    return Log(path, rig, logged_law, notes.get("vision", "real").lower(), *columns)


def _swept_columns(table: Table) -> tuple[Any, ...]:
    def both(name: str) -> np.ndarray:
        return table.columns([f"{name}_{axis}" for axis in AXES])

    time, gammas = table.numbers("time"), both("gamma")
    actions = np.clip(np.rint(gammas * 10) - 1, 0, len(GAMMAS) - 1).astype(np.int8)
    problems = {
        "the time falls; rows must be in the order of time": np.diff(time, prepend=-np.inf) < 0,
        "γ must be one of 0.1, 0.2, … 1.0": (np.abs(GAMMAS[actions] - gammas) > 1e-6).any(axis=1),
    }
    for problem, rows in problems.items():
        if rows.any():
            raise InputError(f"{table.path}, line {table.line_of(rows.argmax())}: {problem}")
    states = np.stack([both(name) for name in STATE], axis=2, dtype=np.float32)
    twin = (both("twin_deviation"), both("twin_command")) if "twin_deviation_azimuth" in table.names else None
    return time, table.numbers("drawn") != 0, states, actions, both("usual"), both("deviation"), both("command"), twin


def _plain_columns(table: Table, rig: Rig, gamma: float | None) -> tuple[Any, ...]:
    meanings = [_GREEK.get(name[:1], name[:5]) for name in table.names]
    by_name = all(meanings.count(name) == 1 for name in STATE)
    if not by_name and len(table.names) != len(STATE):
        raise InputError(f"{table.path}: has {len(table.names)} columns; expected a sweep log, or θ, ω and α")
    order = [meanings.index(name) for name in STATE] if by_name else range(len(STATE))
    if any("rad" in name for name in table.names):
        raise InputError(f"{table.path}: its columns are in radians; expected degrees")
    states = np.column_stack([table.numbers(table.names[n]) for n in order])[:, None]
    if gamma is None:
        places = (*table.notes, table.path.stem, table.path.resolve().parent.name)
        if not (named := next(filter(None, map(_NAMED_GAMMA.search, places)), None)):
            raise InputError(f"{table.path}: its γ is not known; pass --gamma, or put gamma0.4 in the file's name")
        gamma = float(named[1].replace(",", "."))
    try:
        actions = np.full((len(table), 1), action_of(gamma), np.int8)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None
    time = np.arange(len(table)) * rig.camera.period
    return time, np.zeros(len(table), bool), states, actions, GAMMAS[actions], states[..., 0], np.zeros(actions.shape)


def _flat(prefix: str, table: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Dotted keys, and values without the commas and quotation marks that a spreadsheet would rewrite."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(f"{prefix}.{key}", value)
        elif value != ():
            yield f"{prefix}.{key}", re.sub('[,"]', "", json.dumps(value))


def _rig(path: Path, notes: Mapping[str, str]) -> Rig | None:
    table: dict[str, Any] = {}
    for dotted, text in notes.items():
        *sections, key = dotted.split(".")
        inner = table
        for section in sections:
            inner = inner.setdefault(section, {})
            if not isinstance(inner, dict):
                raise InputError(f"{path}: the header has both {section} and {dotted}")
        if sections and key != "driver":
            words = {"true": True, "false": False}
            inner[key] = re.findall(r"[^][\s,;]+", text) if text[:1] == "[" else words.get(text.lower(), text)
    return toml_file.validate(table["rig"], Rig, f"{path}, header") if "rig" in table else None
