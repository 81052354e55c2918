"""Where the program, the test environments and the public data are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
EXAMPLES = REPOSITORY / "examples"
CUPEL = Path(os.environ.get("CUPEL_BIN", REPOSITORY / "build/release/cupel"))
ENVS = Path(os.environ.get("CUPEL_ENVS", REPOSITORY / ".envs"))


def _find_data():
    """shared/data beside the checkout, or beside a folder above it. $CUPEL_DATA overrides."""
    if "CUPEL_DATA" in os.environ:
        return Path(os.environ["CUPEL_DATA"])
    candidates = [folder / "shared/data" for folder in REPOSITORY.parents]
    return next((path for path in candidates if path.is_dir()), candidates[0])


DATA = _find_data()
