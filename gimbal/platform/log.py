"""The rotating log that all of Gimbal's processes share."""

import atexit
import logging
import re
from contextlib import suppress
from functools import cache
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path
from queue import SimpleQueue

import platformdirs

log = logging.getLogger("gimbal")
_BYTES, _OLD_FILES = 2_000_000, 4
_STREAM_ADDRESS = re.compile(r"\b((?:rtsps?|https?|rtmp|srt|tcp|udp|rtp)://)\S+")  # any part may be a password


def log_path() -> Path:
    return platformdirs.user_log_path("gimbal") / "gimbal.log"


@cache
def start_log() -> None:
    """A thread does the writing, so that a control loop never waits for the disk."""
    log.setLevel(logging.INFO)
    log.addHandler(logging.NullHandler())
    with suppress(OSError):  # a shot matters more than its log
        log_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = _LogFile(log_path(), maxBytes=_BYTES, backupCount=_OLD_FILES, encoding="utf-8", errors="replace")
        file.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        writer = QueueListener(queue := SimpleQueue[logging.LogRecord](), file)
        writer.start()
        atexit.register(writer.stop)
        log.addHandler(QueueHandler(queue))


def internal_error(doing: str, error: BaseException | None = None) -> str:
    """Logs an exception, by default the one that is being handled, and returns the words for the operator."""
    start_log()
    log.error(doing, exc_info=error or True)
    return f"{doing} failed on an internal error. The details are in {log_path()}."


class _LogFile(RotatingFileHandler):
    def format(self, record: logging.LogRecord) -> str:
        return _STREAM_ADDRESS.sub(r"\1…", super().format(record))

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self.close()  # another process may rotate the file

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk has its own message, which these would bury."""
