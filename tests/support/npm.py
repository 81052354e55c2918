"""Programs that their makers publish on npm alone. Long tests install them on first use."""

import fcntl
import os
import subprocess

from support.paths import ENVS

NODE = ENVS / "build/bin/node"


def install(package, version):
    """Returns the package's folder. None of its scripts is run."""
    prefix = ENVS / "npm" / f"{package.rsplit('/', 1)[-1]}-{version}"
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            command = [NODE.with_name("npm"), "install", "--prefix", prefix, "--ignore-scripts"]
            command += ["--no-audit", "--no-package-lock", "--silent", f"{package}@{version}"]
            path = f"{NODE.parent}:{os.environ['PATH']}"
            subprocess.run(command, check=True, env=os.environ | {"PATH": path})
            (prefix / "installed").touch()
    return prefix / "node_modules" / package
