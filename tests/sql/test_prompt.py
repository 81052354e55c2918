"""The prompt, on a terminal of its own."""

import os
import pty
import select
import signal
import termios
import time
from contextlib import contextmanager

UP, LEFT = "\x1b[A", "\x1b[D"


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._seen = b""

    def type(self, keys):
        # The editor prints its prompt a moment before it takes over the terminal.
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self._descriptor)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.write(self._descriptor, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self._seen:
            assert time.monotonic() < deadline, f"no {text!r} in {self._seen!r}"
            if select.select([self._descriptor], [], [], 1)[0]:
                self._seen += os.read(self._descriptor, 4096)
        self._seen = self._seen.split(text.encode(), 1)[1]

    def ask(self, keys, answer):
        self.type(keys)
        self.expect(answer)
        self.expect("test> ")


@contextmanager
def prompt(project, *args):
    ours, theirs = pty.openpty()
    env = {"XDG_STATE_HOME": str(project.root), "TERM": "xterm", "HOME": str(project.root)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with project.start("sql", *args, env=env, **streams) as process:
        try:
            terminal = Terminal(process, ours)
            terminal.expect("test> ")
            yield terminal
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_editing_completion_and_history(project):
    project.execute("CREATE TABLE lab.readings AS SELECT 4321 AS celsius")
    with prompt(project) as terminal:
        terminal.ask("SELECT 'é;' ||\n(6 * 7);\n", "é;42")
        terminal.ask("SELECT nope;\n", "error")
        terminal.ask("FROM lab.r\t SELECT cel\t + 1;\n", "4322")
        terminal.type("\x04")
        assert terminal.process.wait(timeout=60) == 0
    with prompt(project) as terminal:
        terminal.ask(f"{UP}{LEFT}0\n", "4331")
        terminal.type("exit\n")
        assert terminal.process.wait(timeout=60) == 0


def test_ctrl_c_stops_the_statement_and_not_the_prompt(project):
    with prompt(project, "--verbose") as terminal:
        terminal.type("FROM range(1000000000000000) WHERE hash(range) = 1;\n")
        terminal.expect("json_serialize_sql")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("interrupted")
        terminal.expect("test> ")
        terminal.ask("SELECT 6 * 7 * 1001;\n", "42042")
