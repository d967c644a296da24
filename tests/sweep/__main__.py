"""Sweep the URDFs of `example-robot-data` and `pybullet_data`, the smallest first; and then the MJCF models."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pybullet_data

import torsor as ts
from tests.support.robots import load_quietly, robots_folder
from tests.sweep.checks import check
from tests.sweep.mjcf import check_mjcf, mjcf_files, peer_of
from tests.sweep.verdict import Verdict


def robot_files() -> dict[str, Path]:
    """By a name that is the same on every machine. PyBullet's `random_urdfs` are a thousand variations of one blob."""
    folders = {"example-robot-data": robots_folder(), "pybullet_data": Path(pybullet_data.getDataPath())}
    return {
        f"{package}/{path.relative_to(folder).as_posix()}": path
        for package, folder in folders.items()
        for path in sorted(folder.rglob("*.urdf"))
        if "random_urdfs" not in path.parts
    }


def _size(path: Path) -> int:
    try:
        return load_quietly(path, mimic=False).nv
    except ts.TorsorError:
        return 0


def _verdicts(urdfs: dict[str, Path], mjcfs: dict[str, Path]) -> Iterator[tuple[str, list[Verdict]]]:
    for name in sorted(urdfs, key=lambda name: _size(urdfs[name])):
        yield name, check(urdfs[name])
    for name, path in mjcfs.items():
        if (peer := peer_of(path)) is not None:
            yield name, check_mjcf(path, peer)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.sweep", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the files whose name holds one of these, such as .xml")
    words = parser.parse_args().words or [""]
    urdfs, mjcfs = (
        {name: path for name, path in files.items() if any(word in name for word in words)}
        for files in (robot_files(), mjcf_files())
    )
    if not urdfs and not mjcfs:
        parser.error("no file has such a name")
    counts, failures, number = Counter(), [], 0
    for number, (name, verdicts) in enumerate(_verdicts(urdfs, mjcfs), 1):
        print(f"{number:3} {name}: {'; '.join(map(str, verdicts))}", flush=True)
        counts.update(verdict.kind for verdict in verdicts)
        failures += [f"{name}: {verdict}" for verdict in verdicts if verdict.failed]
    print(f"\nOf {number} files:", *(f"{count:5} {kind}" for kind, count in counts.most_common()), sep="\n")
    print(f"\nFailures: {len(failures)}", *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
