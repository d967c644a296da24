import argparse
import importlib
import os
import tempfile

from benchmarks.report import print_machine, print_section

SECTIONS = (
    "dynamics",
    "derivatives",
    "startup",
    "scaling",
    "laws",
    "accuracy",
    "loops",
    "tasks",
    "mjcf",
    "mjcf_contact",
    "stepping",
    "growth",
    "memory",
    "first_step",
    "torques",
    "smoothing",
    "rollouts",
    "queries",
    "float32",
    "float32_accuracy",
    "gpu",
    "gradients",
    "walking",
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run torsor's benchmarks. The machine should be otherwise idle.")
    about = f"any of {', '.join(SECTIONS)}; default all. Some take the names of rows, as in tasks:go2,panda"
    parser.add_argument("sections", nargs="*", metavar="SECTION[:ROW,...]", help=about)
    chosen = [argument.partition(":") for argument in parser.parse_args().sections or SECTIONS]
    if unknown := {name for name, _, _ in chosen} - set(SECTIONS):
        parser.error(f"unknown section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("TORSOR_CACHE", cache)
        os.environ.update(TORSOR_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        for name, colon, rows in chosen:
            known = getattr(importlib.import_module(f"benchmarks.{name}"), "NAMED_ROWS", ()) if colon else ()
            if colon and not set(rows.split(",")) <= set(known):
                parser.error(f"unknown row in {name}:{rows}; its named rows are {', '.join(known) or 'none'}")
        print_machine()
        for name, colon, rows in chosen:
            section = importlib.import_module(f"benchmarks.{name}")
            print_section(section.__doc__, section.COLUMNS, section.rows(rows.split(",")) if colon else section.rows())


if __name__ == "__main__":
    main()
