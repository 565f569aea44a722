"""Puts the latelab binary into the wheel: the one that LATELAB_BINARY names, or else a new build."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig


class BinaryHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).parent.parent
        self._scratch = tempfile.TemporaryDirectory(prefix="latelab-wheel-")
        binary = Path(self._scratch.name, "latelab.exe" if os.name == "nt" else "latelab")
        if given := os.environ.get("LATELAB_BINARY"):
            shutil.copyfile(given, binary)
        else:
            build(checkout, binary)
        binary.chmod(0o755)

        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["force_include"][str(binary)] = f"latelab/bin/{binary.name}"
        build_data["extra_metadata"][str(checkout / "LICENSE")] = "LICENSE"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def build(checkout: Path, binary: Path) -> None:
    go = shutil.which("go")
    if go is None:
        raise RuntimeError("building latelab needs Go on the PATH (https://go.dev/dl), or a binary in LATELAB_BINARY")
    command = [go, "build", "-trimpath", "-ldflags=-s -w", "-o", str(binary), "./cmd/latelab"]
    subprocess.run(command, cwd=checkout, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
