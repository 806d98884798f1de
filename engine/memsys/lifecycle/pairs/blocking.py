"""Finds the statements that differ in at most one place, without comparing all pairs.

A statement's keys are sums of its words' hashes: of all, and of all but one. Sorting brings
equal keys together, and each statement is paired only with the one before it in time.
"""

from array import array

import numpy as np

from memsys.text.announcements import announcement, meaningful

MAX_WORDS = 40
"""A longer statement is only found by its negation."""

_WHOLE = hash("whole")
_MASK = 2**63 - 1


class Blocks:
    def __init__(self) -> None:
        self._sums = array("q")
        self._counts = array("q")
        self._keys = array("q")
        self._times = array("d")
        self._wanted = array("b")

    def add(self, key: int, text: str, time: float, is_wanted: bool) -> None:
        words = meaningful(text)
        hashes = [*map(hash, words)]
        whole = sum(hashes)
        # The first is a block of its own, so that no crowd separates a statement from its denial.
        sums = [whole + _WHOLE, whole]
        if 1 < len(words) <= MAX_WORDS:
            sums += [whole - each for each in hashes]
            sums += [  # a number with its unit
                whole - sum(hashes[place:end])
                for place, word in enumerate(words)
                if word[0].isdigit()
                for end in range(place + 2, min(place + 4, len(words)) + 1)
            ]
        if told := announcement(text):  # it takes the keys of the statement that it changes
            sums.append(sum(map(hash, told.whole)) + _WHOLE)
            if told.new:
                extras = {(), told.perhaps, told.new.unit, told.old.words if told.old else ()}
                sums += [sum(map(hash, told.subject + extra)) for extra in extras]
        self._sums.extend([each & _MASK for each in sums])
        self._counts.append(len(sums))
        self._keys.append(key)
        self._times.append(time)
        self._wanted.append(is_wanted)

    def pairs(self) -> list[tuple[int, int]]:
        """The higher key first. At least one of each pair is wanted."""
        if not self._keys:
            return []
        keys, wanted = np.array(self._keys), np.array(self._wanted, bool)
        sums, owners = np.array(self._sums), np.repeat(np.arange(len(keys)), self._counts)
        order = np.lexsort((keys[owners], np.array(self._times)[owners], sums))
        sums, owners = sums[order], owners[order]
        one, other = owners[:-1], owners[1:]
        is_pair = (sums[:-1] == sums[1:]) & (one != other) & (wanted[one] | wanted[other])
        one, other = keys[one[is_pair]], keys[other[is_pair]]
        higher, lower = np.maximum(one, other).tolist(), np.minimum(one, other).tolist()
        return sorted(set(zip(higher, lower, strict=True)))
