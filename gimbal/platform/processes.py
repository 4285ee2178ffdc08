"""Child processes, and channels between processes on which neither side can block the other."""

import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_MAX_MESSAGE = 1 << 18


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
            pickle.dump((function, arguments), task)

    def close(self, patience: float = 5.0) -> None:
        """Closes the channel, which asks the child to finish, and kills it if it has not after `patience` seconds."""
        self.channel.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _run_child() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    function(Channel(socket.socket(fileno=int(sys.argv[1]))), *arguments)


if __name__ == "__main__":
    _run_child()
