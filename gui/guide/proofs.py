"""The steps that run by themselves: the doctor, calibration and commissioning."""

from gui.guide.step import Guide, Step
from gui.widgets import button


class CheckStep(Step):
    title, needs_station = "Check", False
    advice = "The doctor tries each device by itself, and never moves the head. It takes a quarter of a minute."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.start = button("Run the doctor", guide.examine, role="primary")
        self.lay_out(self.start)


class CalibrateStep(Step):
    title = "Calibrate"
    advice = "Arm (A), and jog to face far, still scenery such as trees. The head will turn a few degrees each way."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.start = button("Calibrate", lambda: guide.run("calibrate"), role="primary")
        self.lay_out(self.start)


class CommissionStep(Step):
    title = "Commission"
    advice = "Arm (A), and watch the head. It proves its directions, its stops and its limits at 2°/s, and asks you."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.start = button("Commission", lambda: guide.run("commission"), role="primary")
        self.lay_out(self.start)
