"""The memory that all of a middleware's models may take together."""

import threading


class Budget:
    def __init__(self, total: int) -> None:
        self.total, self.reserved = total, 0
        self.lock = threading.Lock()  # a server may run an event loop in each of several threads


class Share:
    """What one response or request holds of a budget. It starts as nothing."""

    __slots__ = ("_size", "budget")

    def __init__(self, budget: Budget) -> None:
        self.budget, self._size = budget, 0

    def resize(self, size: int) -> bool:
        """Hold `size` bytes if there is room, and say whether there was."""
        if size != self._size:
            budget = self.budget
            with budget.lock:
                reserved = budget.reserved - self._size + size
                if reserved > budget.total:
                    return False
                budget.reserved, self._size = reserved, size
        return True
