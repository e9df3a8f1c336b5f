"""Who may take part in a run, in which place, and who gets that place back."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gradwire_core.data.agreement import check_alike
from gradwire_core.data.survey import Survey
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS, node_name
from gradwire_core.node.joining import ACTIVATIONS_DISCLOSE, plugin_needed
from gradwire_core.node.life import VERSION
from gradwire_core.plugins import sha256_of
from gradwire_proto.control_pb2 import Hello

_PLACE = re.compile("|".join([*SERVERS, "node-(0|[1-9][0-9]*)"]))


class NoPlaceError(InputError):
    """Nothing is wrong with the applicant, and a later run may have room."""


class Seat(NamedTuple):
    """How the holder of a place is known again."""

    name: str
    file_sha256: str


@dataclass(eq=False)
class Applicant:
    hello: Hello
    host: str  # that it dialled from
    is_server: bool  # by its token
    survey: Survey | None = None
    place: str = field(default="", init=False)

    @property
    def seat(self) -> Seat:
        return Seat(self.hello.name, self.survey.sha256 if self.survey else "")


class Lobby:
    """A refusal is an InputError for the applicant alone. The lobby goes on waiting."""

    def __init__(
        self,
        experiment: Experiment,
        own_files: bool | None,
        restarts: bool,
        seats: Mapping[str, Seat],
    ) -> None:
        """`own_files`: whether nodes must bring their own. If None, the first one decides.

        `restarts`: the launcher starts the dead again. `seats`: those of a run that is resumed.
        """
        self.seats = dict(seats)  # empty until every place has been taken once
        self._experiment, self._own_files, self._restarts = experiment, own_files, restarts
        self._changed = threading.Condition()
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
        self._check_faults(hello)
        for file in self._experiment.plugin_files(of_participants=True):
            if sha256_of(file) not in hello.plugins:
                raise InputError(plugin_needed(file))
        with self._changed:
            if not self.seats:
                self._check_room(applicant)
            if not applicant.is_server:
                self._check_data(applicant)

    def enter(self, applicant: Applicant) -> None:
        with self._changed:
            self.check(applicant)
            if self.seats:
                applicant.place = self._place_again(applicant)
            self._present.append(applicant)

    def leave(self, applicant: Applicant) -> None:
        with self._changed:
            self._present.remove(applicant)
            self._changed.notify_all()

    def awaited(self) -> list[str]:
        seated = self.seated()
        return [place for place in self._experiment.participants if place not in seated]

    def close_if_full(self) -> dict[str, Applicant] | None:
        with self._changed:
            if self.awaited():
                return None
            self._is_closed, seated = True, self.seated()
            for place, applicant in seated.items():
                applicant.place, self.seats[place] = place, applicant.seat
        return {place: seated[place] for place in self._experiment.participants}

    def seated(self) -> dict[str, Applicant]:
        """The same names or files get the same places, in whatever order they come."""
        with self._changed:
            present = list(self._present)
            if self.seats:
                return {applicant.place: applicant for applicant in present}
        seated = {a.hello.name: a for a in present if _PLACE.fullmatch(a.hello.name)}
        others = sorted((a for a in present if a.hello.name not in seated), key=lambda a: a.seat)
        free = [p for p in self._experiment.participants if p not in seated and p not in SERVERS]
        return seated | dict(zip(free, others, strict=False))

    def _place_again(self, applicant: Applicant) -> str:
        def vacant() -> list[str]:
            return [place for place in places if place not in self.seated()]

        places = self._own_places(applicant)
        # A machine that has rebooted may be back before its silence has been noticed.
        if not (places and self._changed.wait_for(vacant, self._experiment.liveness.timeout + 1)):
            raise self._no_room(applicant.hello)
        return vacant()[0]

    def _own_places(self, applicant: Applicant) -> list[str]:
        hello, seats = applicant.hello, self.seats
        if hello.name in seats:
            places = [hello.name]
        else:
            places = [place for place, seat in seats.items() if seat.name == hello.name]
        if not (places or self._is_closed):  # a run that began elsewhere is resumed here
            places = [p for p, seat in seats.items() if seat.name in (p, "") and p not in SERVERS]
        same_file = [p for p in places if seats[p].file_sha256 == applicant.seat.file_sha256]
        if places and not same_file:
            raise InputError(f"its file is not the one with which {' or '.join(places)} began")
        return [hello.place] if hello.place in same_file else same_file

    def _check_room(self, applicant: Applicant) -> None:
        name, nodes = applicant.hello.name, sum(not other.is_server for other in self._present)
        is_full = not applicant.is_server and nodes == self._experiment.node_count
        if is_full or (name and any(other.hello.name == name for other in self._present)):
            raise self._no_room(applicant.hello)

    def _no_room(self, hello: Hello) -> InputError:
        if hello.name and any(other.hello.name == hello.name for other in self._present):
            return InputError(f"{hello.name} has already joined: choose another --name")
        vacant = [place for place in self.awaited() if place not in SERVERS]
        if self.seats and vacant:
            return NoPlaceError(
                f"{vacant[0]} is kept for its holder: to replace it, use its --name"
            )
        return NoPlaceError(f"all {self._experiment.node_count} places are taken")

    def _check_data(self, applicant: Applicant) -> None:
        hello, nodes = applicant.hello, [other for other in self._present if not other.is_server]
        own_files = nodes[0].hello.has_data if nodes else self._own_files
        if self.seats:
            own_files = any(seat.file_sha256 for seat in self.seats.values())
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
                check_alike(applicant.survey, other.survey, other.hello.name or "another site")

    def _check_faults(self, hello: Hello) -> None:
        experiment = self._experiment
        is_named = hello.name in experiment.participants
        places = [hello.name] if is_named else map(node_name, range(experiment.node_count))
        modes = {mode for place in places for mode in experiment.fault_modes(place)}
        if "kill" in modes and not (self._restarts or hello.is_supervised):
            raise InputError("this run kills participants on purpose: add --supervise")
        if modes - {"kill"} and not hello.is_linux:
            raise InputError(f"this run schedules a {min(modes - {'kill'})}, which needs Linux")
