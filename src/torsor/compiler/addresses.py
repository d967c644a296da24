"""What the addresses in records stand for, so that records can be moved to a GPU. None of it is kept alive here."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

_LEAST = 1 << 16  # no system maps memory below it

code: WeakValueDictionary[int, Any] = WeakValueDictionary()  # a `Kernel` or a `UnitEntry`
memories: WeakValueDictionary[int, Any] = WeakValueDictionary()
spans: WeakValueDictionary[int, Any] = WeakValueDictionary()  # the items from `Memory.new_spans`


def is_known(number: int) -> bool:
    """Whether an integer is the address of code or of a `Memory`."""
    return number >= _LEAST and (number in code or number in memories)


def are_known(numbers: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    candidates = np.unique(numbers[numbers >= _LEAST]).tolist()
    return np.isin(numbers, list(filter(is_known, candidates)))
