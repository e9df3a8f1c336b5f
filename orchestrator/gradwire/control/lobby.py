"""Who may take part in a run, and in which place."""

import re
import threading
from dataclasses import dataclass, field

from gradwire_core.data.agreement import check_alike
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS
from gradwire_core.node.joining import ACTIVATIONS_DISCLOSE
from gradwire_core.node.life import VERSION
from gradwire_proto.control_pb2 import Hello

_PLACE = re.compile("|".join([*SERVERS, "node-(0|[1-9][0-9]*)"]))


@dataclass(eq=False)
class Applicant:
    hello: Hello
    host: str  # that it dialled from
    is_server: bool  # by its token
    survey: Survey | None = None
    place: str = field(default="", init=False)


class Lobby:
    """A refusal is an InputError for the applicant alone. The lobby goes on waiting."""

    def __init__(self, experiment: Experiment, own_files: bool | None) -> None:
        """`own_files`: whether nodes must bring their own. If None, the first one decides."""
        self._experiment, self._own_files = experiment, own_files
        self._lock = threading.RLock()
        self._present: list[Applicant] = []
        self._is_closed = False

    def is_surplus(self, hello: Hello) -> bool:
        """As when a standing testbed has more containers than this experiment needs."""
        return (
            bool(_PLACE.fullmatch(hello.name)) and hello.name not in self._experiment.participants
        )

    def check(self, applicant: Applicant) -> None:
        hello = applicant.hello
        if hello.version != VERSION:
            raise InputError(f"it runs gradwire {VERSION}: install that version here")
        if not re.fullmatch(r"[\w.-]{0,63}", hello.name, re.ASCII):
            raise InputError("a name is up to 63 letters, digits, dots, dashes and underscores")
        if applicant.is_server != (hello.name in SERVERS):
            raise InputError(f"this token is not for {hello.name or 'a node'}")
        with self._lock:
            if hello.name and any(other.hello.name == hello.name for other in self._present):
                raise InputError(f"{hello.name} has already joined: choose another --name")
            if not applicant.is_server:
                self._check_node(applicant)

    def enter(self, applicant: Applicant) -> None:
        with self._lock:
            self.check(applicant)
            self._present.append(applicant)

    def leave(self, applicant: Applicant) -> None:
        """Until the run starts, its place is free again."""
        with self._lock:
            if not self._is_closed:
                self._present.remove(applicant)

    def awaited(self) -> list[str]:
        with self._lock:
            seated = self._seating()
        return [place for place in self._experiment.participants if place not in seated]

    def close_if_full(self) -> dict[str, Applicant] | None:
        with self._lock:
            if self.awaited():
                return None
            self._is_closed, seated = True, self._seating()
            for place, applicant in seated.items():
                applicant.place = place
        return {place: seated[place] for place in self._experiment.participants}

    def _seating(self) -> dict[str, Applicant]:
        """The same names or files get the same places, in whatever order they come."""
        seated = {a.hello.name: a for a in self._present if _PLACE.fullmatch(a.hello.name)}
        others = [a for a in self._present if a.hello.name not in seated]
        others.sort(key=lambda a: (a.hello.name, a.survey.sha256 if a.survey else ""))
        free = [p for p in self._experiment.participants if p not in seated and p not in SERVERS]
        return seated | dict(zip(free, others, strict=False))

    def _check_node(self, applicant: Applicant) -> None:
        hello, nodes = applicant.hello, [other for other in self._present if not other.is_server]
        if len(nodes) == self._experiment.node_count:
            raise InputError(f"all {len(nodes)} places are taken")
        own_files = nodes[0].hello.has_data if nodes else self._own_files
        if own_files is not None and hello.has_data != own_files:
            raise InputError(
                "in this run every node brings its own file: add --data"
                if own_files
                else "in this run the coordinator deals the rows: leave out --data"
            )
        if hello.has_data and self._experiment.parts.is_split and not hello.allows_activations:
            raise InputError(ACTIVATIONS_DISCLOSE)
        for other in nodes:
            if applicant.survey and other.survey:
                check_alike(applicant.survey, other.survey)
