"""From logs to a scored net on disk."""

from dataclasses import dataclass, field, replace

import numpy as np

from gimbal.control.qnet import GAMMAS, QNet, shipped_net
from gimbal.errors import InputError
from gimbal.learning import scoring
from gimbal.learning.experience import Experience
from gimbal.learning.logs import Log
from gimbal.learning.scoring import Score
from gimbal.learning.training import Recipe
from gimbal.messages.progress import Progress, unreported
from gimbal.rig import Rig

MAX_ROWS = 50_000_000
MOST_RIGS = 24  # to score on
NEW, PRESENT, SHIPPED = "new net", "net in the file", "shipped net"


@dataclass
class Pool:
    """The paper's memory pool, and what its logs have in common."""

    recipe: Recipe
    law: str = ""
    runs: int = 0
    rows: int = 0
    visions: set[str] = field(default_factory=set)
    rigs: list[Rig] = field(default_factory=list)  # the first few that differ
    preferred: list[Experience] = field(default_factory=list)
    others: list[Experience] = field(default_factory=list)

    def add(self, log: Log) -> None:
        if self.law not in ("", log.law):
            raise InputError(f"{log.path}: made with the {log.law} law, but the logs before it with the {self.law} law")
        self.law, self.runs, self.rows = log.law, self.runs + 1, self.rows + len(log.time)
        if self.rows > MAX_ROWS:
            raise InputError(f"the logs hold more than the limit of {MAX_ROWS:,} rows")
        self.visions.add(log.vision)
        if len(self.rigs) <= MOST_RIGS and log.rig not in self.rigs:
            self.rigs.append(log.rig)
        parts = self.preferred if self.recipe.prefers_draws and log.drawn.any() else self.others
        parts.extend(part for part in self.recipe.transitions(log) if len(part.actions))

    def experience(self) -> Experience:
        if not (parts := self.preferred or self.others):
            raise InputError("the logs are too short to learn from: a run needs about a second of unbroken rows")
        return Experience(*map(np.concatenate, zip(*parts, strict=True)))

    def courses(self, seed: int) -> list[scoring.Course]:
        """New flights on the logs' rigs. Logs of very many rigs are meant for other rigs still, so it draws some."""
        rigs = self.rigs if len(self.rigs) <= MOST_RIGS else scoring.unseen_rigs(MOST_RIGS, seed)
        return scoring.courses([rig.without_drivers() for rig in rigs], seed)


def compare(
    net: QNet, present: QNet | None, on: list[scoring.Course], report: Progress = unreported
) -> dict[str, Score]:
    """Mean scores of the new net, the nets that it might replace, and every fixed γ."""
    nets = {NEW: net, PRESENT: present, SHIPPED: shipped_net(net.law)}
    choices = {name: rival for name, rival in nets.items() if rival} | {f"γ = {gamma:.1f}": gamma for gamma in GAMMAS}
    result = {}
    for name, choice in choices.items():
        result[name] = Score(*scoring.mean(scoring.scores(on, net.law, choice)).tolist())
        report(len(result) / len(choices))
    return result


def best_fixed(scores: dict[str, Score]) -> str:
    return min((name for name in scores if name not in (NEW, PRESENT, SHIPPED)), key=lambda name: scores[name].error_px)


def with_scores(net: QNet, scores: dict[str, Score]) -> QNet:
    kept = {
        "net" if name == NEW else name: {key: round(value, 4) for key, value in score._asdict().items()}
        for name, score in scores.items()
        if name not in (PRESENT, SHIPPED)
    }
    return replace(net, details=net.details | {"scores": kept})
