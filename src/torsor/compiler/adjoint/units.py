"""The two units of a differentiated procedure: one that runs it and leaves a trail, and one that sweeps that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from torsor.compiler import jit
from torsor.compiler.adjoint.jacobians import find_jacobians
from torsor.compiler.adjoint.marks import CONSTANT, UNDIFFERENTIATED
from torsor.compiler.adjoint.sweep import Sweep, find_gradients, pull_back_region
from torsor.compiler.adjoint.trail import Trail
from torsor.compiler.ir.layout import Storage, Stored
from torsor.compiler.unit import Entry, Unit

if TYPE_CHECKING:
    from torsor.compiler.adjoint.regions import Regions
    from torsor.compiler.front.reader import Reader
    from torsor.compiler.ir.operations import Procedure


class Differentiated(NamedTuple):
    """`entry` takes the `ambient` record first, as `Shared`. That has the trail as its field `trail`."""

    entry: Entry
    ambient: type
    # What is read in place of a function, but for calls from the stand-in's own module. That is how an iteration gets
    # the derivative of its solution.
    stand_ins: Mapping[Callable[..., Any], Callable[..., Any]] = {}
    variant: object = None  # with the entry, its `repr` determines all of that


class RecordingUnit(Unit):
    def __init__(self, subject: Differentiated, notice: str = "") -> None:
        super().__init__(subject.entry, notice=notice)
        self._subject = subject
        self._regions: dict[bool, Regions] = {}  # by whether the build is checked

    def identity(self) -> object:
        return "RecordingUnit", self._subject.variant, super().identity()

    def _procedures(self, reader: Reader) -> dict[Entry, Procedure]:
        from torsor.compiler.adjoint.activity import Activity
        from torsor.compiler.adjoint.recording import Recordings

        def read(function: Callable[..., Any]) -> Procedure:
            procedure = reader.procedure(function, (Stored(Trail, Storage.SINGLE), int))[0]
            procedure.may_be_inlined = False  # it has a thousand callers
            return procedure

        subject, reader.stand_ins = self._subject, self._subject.stand_ins
        entry = reader.entry(subject.entry)
        plain = {each for function, each in reader.procedures() if function in UNDIFFERENTIATED}
        constant = {each for function, each in reader.procedures() if function in CONSTANT}
        recordings = Recordings(subject.ambient, Activity([entry], plain | constant), plain, read)
        rewritten, self._regions[reader.checked] = recordings.of(entry, is_entry=True), recordings.regions
        return {subject.entry: rewritten}

    def regions(self, reader: Reader) -> Regions:
        """If its code came from the cache, they are found by rewriting the procedures again."""
        if reader.checked not in self._regions:
            self._procedures(reader)
        return self._regions[reader.checked]


class SweepUnit(Unit):
    """It finds either gradients, with one lane, or Jacobians, with a row in each lane."""

    def __init__(self, recording: RecordingUnit, *, for_jacobians: bool) -> None:
        super().__init__(find_jacobians if for_jacobians else find_gradients)
        self._recording, self.for_jacobians = recording, for_jacobians

    def identity(self) -> object:
        return "SweepUnit", self.for_jacobians, self._recording.identity()

    def _procedures(self, reader: Reader) -> dict[Entry, Procedure]:
        sweep, regions = Stored(Sweep, Storage.LANES), self._recording.regions(reader)
        adjoints = regions.adjoints(sweep, fuse=jit.host().fuses, in_passes=self.for_jacobians)
        reader.define(pull_back_region, (sweep, int, int, int), adjoints)
        return super()._procedures(reader)
