"""Every participant as a pod. The orchestrator stays here, and they dial it over TLS."""

import logging
import secrets
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from gradwire.deploy.confinement import check_fits_image
from gradwire.deploy.image import DEFAULT_IMAGE
from gradwire.deploy.kubectl import Kubectl, last_line
from gradwire.deploy.manifests import (
    INSTANCE,
    NODE_TOKEN_KEY,
    SERVER_TOKEN_KEY,
    Manifest,
    Testbed,
    participant_in,
)
from gradwire.launch.launcher import Placement, Venue
from gradwire.trust.keys import Keys
from gradwire_core.addresses import EVERYWHERE, Address
from gradwire_core.errors import InputError, RunError
from gradwire_core.experiment import Experiment

POLL_SECONDS = 1
DIAL_SECONDS = 60  # the coordinator is up before any pod, so a longer silence is a wrong address
START_SECONDS = 900  # for a cluster to grow, and to pull the image
ORPHAN_SECONDS = 3600  # how long ended Jobs stay if the orchestrator is killed
HOPELESS = {
    *("ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"),
    *("CreateContainerConfigError", "CreateContainerError"),
}

log = logging.getLogger(__name__)


class KubernetesLauncher:
    def __init__(self, placement: Placement) -> None:
        self._here = _advertised(placement.advertise)
        self._image = placement.image or DEFAULT_IMAGE
        self._kubectl = Kubectl()
        self._pods: _Pods | None = None
        self.venue = Venue(Keys.new(tls=True), Address(EVERYWHERE, self._here.port))

    def check(self, experiment: Experiment) -> None:
        check_fits_image(experiment)

    def start(self, experiment: Experiment, coordinator: Address, logs: Path) -> None:
        testbed = Testbed(f"gradwire-{secrets.token_hex(4)}", self._image)
        self._pods = _Pods(self._kubectl, testbed, experiment, logs)
        self._pods.create(self._here._replace(port=coordinator.port), self.venue.keys)

    def exited(self) -> list[str]:
        """Only the cluster knows why a pod is not running, so this raises with the cause."""
        if self._pods:
            self._pods.check()
        return []

    def revive(self, names: Collection[str]) -> list[str]:
        """That is for the pods themselves, and for their Jobs."""
        return []

    def stop(self) -> None:
        pods, self._pods = self._pods, None
        if pods:
            try:
                pods.fetch_logs()
            finally:
                pods.delete()

    def close(self) -> None:
        self.stop()


class _Pods:
    """Those of one run."""

    def __init__(
        self, kubectl: Kubectl, testbed: Testbed, experiment: Experiment, logs: Path
    ) -> None:
        self._kubectl, self._testbed = kubectl, testbed
        self._experiment, self._logs = experiment, logs
        self._selector = f"--selector={INSTANCE}={testbed.name}"
        self._created = self._checked = time.monotonic()
        self._has_warned = False

    def create(self, coordinator: Address, keys: Keys) -> None:
        jobs = self._testbed.participants(self._experiment, coordinator, DIAL_SECONDS)
        for job in jobs:
            job["spec"]["ttlSecondsAfterFinished"] = ORPHAN_SECONDS
        self._kubectl.create(*jobs)
        tokens = {
            NODE_TOKEN_KEY: keys.node_token.reveal(),
            SERVER_TOKEN_KEY: keys.server_token.reveal(),
        }
        secret = self._testbed.manifest("Secret", "tokens", self._testbed.name, stringData=tokens)
        # The pods wait for these. They come second so that they can belong to the Jobs, and go too.
        owners = [
            {"apiVersion": job["apiVersion"], "kind": job["kind"]}
            | {key: job["metadata"][key] for key in ("name", "uid")}
            for job in self._kubectl.get("jobs", self._selector)
        ]
        owned = [secret, *self._testbed.plugins(self._experiment)]
        for manifest in owned:
            manifest["metadata"]["ownerReferences"] = owners
        self._kubectl.create(*owned)

    def check(self) -> None:
        if time.monotonic() - self._checked < POLL_SECONDS:
            return
        pods = self._by_name()
        self._checked = time.monotonic()
        for name, pod in pods.items():
            if cause := _failure(pod["status"]):
                raise RunError(f"{name} {cause}")
        if len(pods) < len(self._experiment.participants):
            self._check_admission()
        for name in self._experiment.participants:
            status = pods[name]["status"] if name in pods else {}
            if status.get("phase") != "Running":
                self._be_patient(name, status)

    def fetch_logs(self) -> None:
        def fetch(name: str, pod: Manifest) -> None:
            text = self._kubectl.run("logs", pod["metadata"]["name"])
            (self._logs / f"{name}.log").write_text(text, encoding="utf-8")

        # Failures are left unread: a pod that never started has no log, and the run stands anyway.
        with suppress(RunError), ThreadPoolExecutor(8) as pool:
            for name, pod in self._by_name().items():
                pool.submit(fetch, name, pod)

    def delete(self) -> None:
        """It waits for the pods to go, because the next run may need their room."""
        try:
            self._kubectl.run(
                "delete", "jobs", self._selector, "--cascade=foreground", "--timeout=2m"
            )
            self._kubectl.run("delete", "secret", self._testbed.name, "--ignore-not-found")
        except RunError as error:
            log.warning("%s. To clean up: kubectl delete jobs %s", error, self._selector)

    def _by_name(self) -> dict[str, Manifest]:
        return {participant_in(pod): pod for pod in self._kubectl.get("pods", self._selector)}

    def _check_admission(self) -> None:
        """A pod that a quota or a policy forbids leaves no trace but an event."""
        for event in self._kubectl.get("events", "--field-selector=reason=FailedCreate"):
            is_ours = event["involvedObject"]["name"].startswith(self._testbed.name)
            if is_ours and "forbidden" in event["message"]:
                raise RunError(f"the cluster refused a pod: {event['message']}")

    def _be_patient(self, name: str, status: Manifest) -> None:
        unmet = [c for c in status.get("conditions", []) if c["status"] == "False"]
        cause = _explained(unmet[0]) if unmet else "see `kubectl get events`"
        if self._checked - self._created > START_SECONDS:
            raise RunError(f"{name} did not start within {START_SECONDS} s: {cause}")
        if cause.startswith("Unschedulable") and not self._has_warned:
            self._has_warned = True
            log.warning("Waiting up to %d s for room for %s. %s", START_SECONDS, name, cause)


def _advertised(text: str | None) -> Address:
    if not text:
        raise InputError("--on kubernetes needs --advertise: this machine, as pods can reach it")
    address = Address.parse(text if ":" in text else f"{text}:0", "--advertise")
    if address.is_loopback or address.is_wildcard:
        raise InputError(f"--advertise {text}: in a pod, that address is the pod itself")
    return address


def _failure(status: Manifest) -> str | None:
    for container in status.get("containerStatuses", []):
        state = container["state"]
        if state.get("waiting", {}).get("reason") in HOPELESS:
            return f"cannot start: {_explained(state['waiting'])}"
        if "terminated" in state:
            return f"ended before the run began: {_explained(state['terminated'])}"
    return f"cannot start: {_explained(status)}" if status["phase"] == "Failed" else None


def _explained(state: Manifest) -> str:
    return ": ".join(filter(None, [state.get("reason"), last_line(state.get("message", ""))]))
