"""Runs the γ sweep: the same as `gimbal collect`."""

from gimbal.cli.console import new_app, run_app
from gimbal.cli.learning import collect

if __name__ == "__main__":
    app = new_app()
    app.command()(collect)
    run_app(app)
