"""The latelab command, for those who installed it with pip."""

import os
import subprocess
import sys

from latelab._command import binary


def main() -> None:
    command = [str(binary()), *sys.argv[1:]]
    os.environ.pop("LATELAB_BINARY", None)  # which may name this very script
    if os.name == "nt":  # it has no exec that keeps the console and the exit code
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
