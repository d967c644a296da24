"""A process that forks while another of its threads is stepping."""

import os
import subprocess
import sys

import pytest

# The child must find the simulation between two steps, and go on to fall as the closed form says, to a tenth of a
# step. A long call of `step` lets a fork in between its compiled runs, so it need not have ended.
PROGRAM = """
import os, signal, threading
import torsor as ts

scene = ts.Scene(dt=1e-3, gravity=[0, 0, -9.81], body=[{"name": "ball", "shape": "sphere", "radius": 0.1, "mass": 1.0}])
simulation, stepping, stop = ts.Simulation(scene), threading.Event(), threading.Event()

def step_on():
    while not stop.is_set():
        simulation.step(20_000)
        stepping.set()

thread = threading.Thread(target=step_on)
thread.start()
stepping.wait()
for _ in range(5):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        simulation.step(10)
        os._exit(0 if abs(simulation.v.min() / -9.81 - simulation.time) < 0.1 * scene.dt else 1)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
stop.set()
thread.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform does not fork")
def test_a_child_forked_while_another_thread_steps_can_step():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=300, check=False)
    assert done.stdout.split() == ["0"] * 5, done.stderr
