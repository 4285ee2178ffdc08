"""What depends on the operating system: processes, shared memory, locks, local sockets, disk calls and the log."""
