"""One study's answers, remembered, for any number of tabs."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from typing import Any, NamedTuple

import xdomain_dask as xd
from xdomain_dask.explorer.calls import Call

MOST_REMEMBERED = 200


class Answer(NamedTuple):
    result: Any
    warnings: list[str]


class Answers:
    """For one thread at a time, since warnings are caught for the whole process."""

    def __init__(self, study: xd.Study) -> None:
        self._study = study
        self._known: OrderedDict[Call, Answer] = OrderedDict()

    def __contains__(self, call: Call) -> bool:
        return call in self._known

    def __getitem__(self, call: Call) -> Answer:
        if call not in self._known:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", xd.XDomainWarning)
                result = call.run(self._study)
            said = [str(w.message) for w in caught if issubclass(w.category, xd.XDomainWarning)]
            self._known[call] = Answer(result, list(dict.fromkeys(said)))
            if len(self._known) > MOST_REMEMBERED:
                self._known.popitem(last=False)
        self._known.move_to_end(call)
        return self._known[call]
