"""Runs programs, and waits for them."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from harness.needs import program

T = TypeVar("T")

# Generous, because it costs nothing until a test fails.
TIMEOUT_SECONDS = 120

_ports_given: set[int] = set()


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = TIMEOUT_SECONDS) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)
    return found


def free_port() -> int:
    """Below the range of outgoing connections, which could take it before its server starts."""
    for port in range(20_000, 30_000):
        with socket.socket() as probe:
            if port in _ports_given:
                continue
            _ports_given.add(port)
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise OSError("no port is free")


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    # Without the user's own, no program finds a kubeconfig, a proxy or cloud credentials.
    return {"PATH": os.environ["PATH"], "HOME": "/nonexistent", **(extra or {})}


def run(
    name: str,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> str:
    """The standard output of a program that must succeed."""
    done = subprocess.run(
        [program(name), *arguments],
        env=_environment(env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode:
        raise ChildProcessError(f"{name} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


class Server:
    """A program that listens on a loopback port until the `with` block ends."""

    def __init__(
        self, name: str, port: int, *arguments: str, env: Mapping[str, str] | None = None
    ) -> None:
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.arguments = arguments
        self._program = program(name)
        self._env = _environment(env)
        self._log = Path(os.environ["E2E_LOGS"]) / f"{name}-{port}.log"

    def start(self) -> None:
        command = [self._program, *self.arguments]
        with self._log.open("a") as log:
            self._process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)
        try:
            wait_for(f"{self._program} to listen; see {self._log}", self._listens)
        except BaseException:
            self.kill()
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def stall(self) -> None:
        """Calls wait from now on, until `resume`."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def restart(self, *arguments: str, env: Mapping[str, str] | None = None) -> None:
        self.kill()
        self.arguments = arguments
        self._env.update(env or {})
        self.start()

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise ChildProcessError(f"{self._program} exited:\n{self._log.read_text()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
