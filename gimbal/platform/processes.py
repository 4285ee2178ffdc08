"""Child processes, and channels between processes on which neither side can block the other."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from gimbal.platform.log import internal_error, start_log

Result = TypeVar("Result")
_MAX_MESSAGE = 1 << 18


def in_thread(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread does not keep the program from ending."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def run_in_background() -> None:
    """From now on, waking this process never pre-empts the control loop."""
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def read_terminal_without_suspending() -> None:
    """In a program that was started with &, reading then fails instead."""
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that a loop ends between two turns. A second one interrupts as usual."""
    asked = threading.Event()

    def note(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Channel:
    """Whole pickled messages over a local socket, between processes of one user."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._socket.setblocking(False)
        self._buffer = memoryview(bytearray(_MAX_MESSAGE))
        self.closed = False  # by either end

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object, timeout: float = 0.0) -> bool:
        """False if the message was not sent, because the other end is gone or has stopped reading."""
        if self.closed:
            return False
        if timeout:
            select.select([], [self._socket], [], timeout)
        try:
            self._socket.send(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        except (BlockingIOError, ConnectionError):
            return False
        return True

    def receive(self, timeout: float = 0.0) -> list[Any]:
        """Everything that has arrived, waiting up to `timeout` for the first message."""
        messages: list[Any] = []
        if timeout > 0 and not self.closed:
            select.select([self._socket], [], [], timeout)
        while not self.closed:
            try:
                size = self._socket.recv_into(self._buffer)
            except BlockingIOError:
                break
            except ConnectionResetError:  # it left messages unread; its own last ones may still be waiting
                continue
            if size:
                messages.append(pickle.loads(self._buffer[:size]))
            else:
                self.closed = True
        return messages

    def close(self) -> None:
        self.closed = True
        self._socket.close()


class Child:
    """Runs `function(channel, *arguments)` in a new interpreter. Its channel closes when this process ends.

    It has a session of its own: a signal to our process group must not kill the process that stops the head.
    """

    def __init__(self, function: Callable[..., None], *arguments: object) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.channel = Channel(ours)
        assert self.process.stdin
        with self.process.stdin as task:
            pickle.dump((sys.argv[0], function, arguments), task)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def close(self, patience: float = 5.0) -> None:
        """Closes the channel, which asks the child to finish, and kills it if it has not after `patience` seconds."""
        self.channel.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def end_when_orphaned(channel: Channel, patience: float) -> None:
    """Ends this process, whatever it is stuck in, if it outlives the other end of the channel by this long."""

    def watch() -> None:
        hangup = select.poll()
        hangup.register(channel.fileno(), select.POLLRDHUP)
        hangup.poll()
        time.sleep(patience)
        os._exit(1)

    in_thread(watch)


def _run_child() -> None:
    sys.argv[0], function, arguments = pickle.load(sys.stdin.buffer)  # it goes by the name of the user's command
    start_log()
    try:
        function(Channel(socket.socket(fileno=int(sys.argv[1]))), *arguments)
    except Exception:
        sys.exit(internal_error("A helper process"))


if __name__ == "__main__":
    _run_child()
