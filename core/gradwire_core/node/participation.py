"""A participant from start to end: it dials, dials again when cut off, and may stay for more."""

import logging
import time

from grpc import StatusCode

from gradwire_core.errors import InputError, RunError
from gradwire_core.node.dialling import RETRY_SECONDS, NoCoordinatorError, control_plane
from gradwire_core.node.invitation import Invitation
from gradwire_core.node.life import Casting, Life
from gradwire_core.node.metrics import Exporter

REFUSALS = (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED)
IN_TOUCH_SECONDS = 5  # a call that lasted longer did reach the coordinator

log = logging.getLogger(__name__)


def participate(invitation: Invitation, cast: Casting) -> None:
    """Returns or raises as soon as its last run ends, even in the middle of a step."""
    exporter = Exporter(invitation.metrics)
    has_completed = False
    while True:
        try:
            _serve_one_run(invitation, cast, exporter)
            has_completed = True
        except NoCoordinatorError:
            if not has_completed:
                raise
            log.info("no further run came")
            return
        except RunError as error:
            if not invitation.stays:
                raise
            log.info("the run failed: %s", error)
            has_completed = False
        if not invitation.stays:
            return
        time.sleep(RETRY_SECONDS)


def _serve_one_run(invitation: Invitation, cast: Casting, exporter: Exporter) -> None:
    place, in_touch = "", time.monotonic()
    while True:
        life = Life(invitation, cast, exporter, control_plane(invitation), place)
        dialled = time.monotonic()
        code, details = life.live()
        place = life.place or place
        if invitation.stays or code not in (StatusCode.OK, StatusCode.ABORTED):
            life.clear_away()
        if isinstance(life.failure, InputError):
            raise life.failure
        if life.failure:
            raise RunError(str(life.failure))
        if code in REFUSALS:
            raise InputError(f"the coordinator refused this participant: {details}")
        if code is StatusCode.ABORTED:
            raise RunError(details)
        if code is StatusCode.OK:
            log.info("the run completed" if place else "this run has no place for it")
            return
        cause = "the connection broke" if code is StatusCode.CANCELLED else details
        log.info("lost the coordinator (%s); trying for %g s", cause, invitation.wait_seconds)
        if life.place or time.monotonic() - dialled > IN_TOUCH_SECONDS:
            in_touch = time.monotonic()
        elif time.monotonic() - in_touch > invitation.wait_seconds:
            raise NoCoordinatorError(f"gave up waiting for {invitation.coordinator}: {details}")
        else:
            time.sleep(RETRY_SECONDS)
