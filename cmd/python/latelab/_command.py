"""Runs the binary."""

import contextlib
import datetime
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from latelab._errors import LatelabError
from latelab._progress import Display, Progress
from latelab._service import Service, serve

Scalar: TypeAlias = str | float | datetime.timedelta | datetime.date | os.PathLike[str]
Option: TypeAlias = Scalar | Sequence[Scalar] | None

_ANSWER_IS_NO = 3
_SECONDS_TO_CLEAN_UP = 10


def binary() -> Path:
    """Returns the binary that LATELAB_BINARY names, or else the wheel's own."""
    own = Path(__file__).parent / "bin" / ("latelab.exe" if os.name == "nt" else "latelab")
    path = Path(os.environ.get("LATELAB_BINARY") or own).absolute()
    if not path.is_file():
        raise LatelabError(f"there is no binary at {path}: install latelab with pip, or name one in LATELAB_BINARY")
    return path


def spell(value: object) -> str:
    """Writes a value as a flag or a study file has it."""
    if isinstance(value, datetime.timedelta):
        microseconds = value // datetime.timedelta(microseconds=1)
        return f"{microseconds}us" if microseconds % 10**6 else f"{microseconds // 10**6}s"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return ",".join(map(spell, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags(options: Mapping[str, Option]) -> list[str]:
    """Turns keywords into flags: from_ is --from, and no_tables=True is --no-tables=True."""
    return [
        f"--{name.rstrip('_').replace('_', '-')}={spell(value)}" for name, value in options.items() if value is not None
    ]


@dataclass(frozen=True)
class Answer:
    text: str
    ok: bool  # False if a check ran and its answer is no
    warnings: list[str]  # those that were printed beside the text


def call(
    arguments: Sequence[str],
    progress: Progress,
    *,
    stdin: str = "",
    services: Sequence[Service] = (),
    more: Mapping[str, str] | None = None,
) -> Answer:
    """Runs one command to its end, with more in its environment. Any exception, such as an interrupt, stops it."""
    environment = {**os.environ, "LATELAB_PROGRESS": "json", **(more or {})}
    with contextlib.ExitStack() as stack:
        given, printed = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        given.write(stdin.encode())
        given.seek(0)
        for service in services:
            stack.enter_context(service.listening())
            arguments = [arguments[0], *service.flags(), *arguments[1:]]
            environment |= service.environment()
        # In a session of its own it gets one signal, from _stopping. A second would cut its cleaning up short.
        process = subprocess.Popen(
            [binary(), *arguments],
            stdin=given,
            stdout=printed,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        stack.enter_context(process)
        reader = stack.enter_context(ThreadPoolExecutor(1))
        with _stopping(process):
            messages = reader.submit(_follow, process, Display(progress))
            serve(services, lambda: process.poll() is None)
            errors = messages.result()
            code = process.wait()
        if code not in (0, _ANSWER_IS_NO):
            raise LatelabError(_message(errors, code))
        printed.seek(0)
        warnings = [line.removeprefix("warning: ") for line in errors if line.startswith("warning: ")]
        return Answer(printed.read().decode(errors="replace"), code == 0, warnings)


@contextlib.contextmanager
def _stopping(process: subprocess.Popen[bytes]) -> Iterator[None]:
    try:
        yield
    finally:
        try:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_CLEAN_UP)
        finally:
            process.kill()


def _follow(process: subprocess.Popen[bytes], display: Display) -> list[str]:
    """Shows the progress on standard error, and returns its other lines."""
    assert process.stderr is not None
    others = []
    try:
        for raw in process.stderr:
            line = raw.decode(errors="replace").rstrip()
            if line.startswith('progress: {"stage":'):
                step = json.loads(line.removeprefix("progress: "))
                display.update(step["stage"], step["done"], step["total"])
            else:
                others.append(line)
    except BaseException:
        process.terminate()  # nothing reads its messages any more
        raise
    finally:
        display.clear()
    return others


def _message(lines: list[str], code: int) -> str:
    """Returns the error, without the notes and warnings that came before it."""
    for i, line in enumerate(lines):
        if line.startswith("latelab: "):
            return "\n".join(lines[i:]).removeprefix("latelab: ")
    ending = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
    return "\n".join([f"latelab {ending}", *lines[:20]])
