"""The first release's source, from the repository's history, to race against."""

import importlib.util
import io
import subprocess
import zipfile
from pathlib import Path

COMMIT = "1e21703"
REPOSITORY = Path(__file__).resolve().parent.parent


class UnavailableError(Exception):
    """The release cannot be run here."""


def exported(folder: Path) -> Path:
    """Unpack it in `folder`, and give what to put on `PYTHONPATH`."""
    if importlib.util.find_spec("numba") is None:
        raise UnavailableError("the release needs Numba, from the extra `bench`")
    command = ["git", "-C", str(REPOSITORY), "archive", "--format=zip", COMMIT, "src"]
    try:
        archive = subprocess.run(command, check=True, capture_output=True).stdout
    except FileNotFoundError:
        raise UnavailableError("git is not installed") from None
    except subprocess.CalledProcessError:
        raise UnavailableError(f"git finds no commit {COMMIT} here; a full clone has it") from None
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder / "src"
