"""What the models share in order to be copied."""

import copy
from typing import ClassVar, Self


class Copyable:
    """A model on which a user or a subclass may have set attributes of their own."""

    # The attributes that `_from_saved` makes. Any others are pickled and deep-copied as they are.
    _made: ClassVar[tuple[str, ...]]

    def copy(self) -> Self:
        raise NotImplementedError

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = memo[id(self)] = self.copy()
        vars(twin).update(copy.deepcopy(self._own_attributes(), memo))
        return twin

    def _own_attributes(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in self._made}
