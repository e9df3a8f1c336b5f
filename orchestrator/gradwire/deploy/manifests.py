"""The Kubernetes objects that `export kubernetes` and `--on kubernetes` have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gradwire.deploy.confinement import PLUGINS_FOLDER, allowing_plugins, plugins_inside
from gradwire.deploy.image import USER
from gradwire_core.addresses import EVERYWHERE, Address
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import BACKEND, SERVERS, node_name
from gradwire_core.plugins import source_of

Manifest = dict[str, Any]

INSTANCE, COMPONENT = "app.kubernetes.io/instance", "app.kubernetes.io/component"
NODES = "node"  # the component of all nodes, where they share one Job
NODE_TOKEN_KEY, SERVER_TOKEN_KEY = "node-token", "server-token"
PLUGINS = "plugins"
KEYS_FOLDER = "/keys"
METRICS = Address(EVERYWHERE, 9470)
# A pod that is evicted or killed is made again. One that was refused, or saw the run fail, is not.
REPLACED_IF_LOST = {
    "backoffLimitPerIndex": 6,
    "podFailurePolicy": {
        "rules": [
            {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]},
            {"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [1, 2]}},
        ]
    },
}


def participant_in(pod: Manifest) -> str:
    component: str = pod["metadata"]["labels"][COMPONENT]
    index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
    return node_name(int(index)) if component == NODES else component


def resources(threads: int, cpus: float | None = None, memory: int | None = None) -> Manifest:
    """A limit is requested too, so that a weak device gets that much: no more and no less."""
    asked = {"cpu": cpus and f"{round(cpus * 1000)}m", "memory": memory and str(memory)}
    limits = {name: amount for name, amount in asked.items() if amount}
    requests = {"cpu": f"{250 * threads}m", "memory": "512Mi"} | limits
    return {"requests": requests} | ({"limits": limits} if limits else {})


def probed(path: str) -> Manifest:
    """Patient, because a container that is killed loses its work, and it may be on a slow core."""
    probe = {"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 10}
    return {
        "ports": [{"name": "metrics", "containerPort": METRICS.port}],
        "startupProbe": probe | {"periodSeconds": 5, "failureThreshold": 720},
        "livenessProbe": probe | {"periodSeconds": 30, "failureThreshold": 10},
    }


@dataclass(frozen=True)
class Testbed:
    name: str  # of its Secret too, and the start of every other name
    image: str

    def labels(self, component: str) -> dict[str, str]:
        return {"app.kubernetes.io/name": "gradwire", INSTANCE: self.name, COMPONENT: component}

    def name_of(self, component: str) -> str:
        return f"{self.name}-{component}"

    def manifest(self, kind: str, component: str, name: str = "", **body: Any) -> Manifest:
        metadata = {"name": name or self.name_of(component), "labels": self.labels(component)}
        version = "batch/v1" if kind == "Job" else "v1"
        return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}

    def secret_volume(self, key: str) -> Manifest:
        """One key alone, so that no pod can read another role's."""
        items = [{"key": key, "path": key}]
        return {"secret": {"secretName": self.name, "items": items, "defaultMode": 0o440}}

    def plugins(self, experiment: Experiment) -> list[Manifest]:
        inside = plugins_inside(experiment)
        files = {path.name: source_of(file).decode() for file, path in inside.items()}
        return [self.manifest("ConfigMap", PLUGINS, data=files)] if files else []

    def plugins_volume(self, experiment: Experiment) -> dict[str, Manifest]:
        volume = {"configMap": {"name": self.name_of(PLUGINS)}}
        return {str(PLUGINS_FOLDER): volume} if experiment.plugins() else {}

    def pod_spec(self, container: Manifest, volumes: Mapping[str, Manifest]) -> Manifest:
        """It meets the `restricted` level. Volumes are given by their top-level folders."""
        mounted = {"/tmp": {"emptyDir": {}}, **volumes}
        confined = {
            "volumeMounts": [{"name": path[1:], "mountPath": path} for path in mounted],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }
        return {
            "containers": [{"name": "gradwire", "image": self.image} | container | confined],
            "volumes": [{"name": path[1:], **source} for path, source in mounted.items()],
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": USER,
                "runAsGroup": USER,
                "fsGroup": USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }

    def job(self, component: str, pod_spec: Manifest, count: int = 1) -> Manifest:
        spec = {
            "completionMode": "Indexed",
            "completions": count,
            "parallelism": count,
            # Unlike backoffLimit, it leaves the other pods, and so their logs, when one fails.
            "backoffLimitPerIndex": 0,
            "template": {
                "metadata": {"labels": self.labels(component)},
                "spec": pod_spec | {"subdomain": self.name},
            },
        }
        return self.manifest("Job", component, spec=spec)

    def participants(
        self, experiment: Experiment, coordinator: Address, wait_seconds: int
    ) -> list[Manifest]:
        """A Job for each server, and one for the nodes, or one each if their limits differ."""

        def job(component: str, wanted: Manifest, count: int = 1) -> Manifest:
            key = SERVER_TOKEN_KEY if component in SERVERS else NODE_TOKEN_KEY
            name = "node-$(JOB_COMPLETION_INDEX)" if component == NODES else component
            container = {
                "args": [
                    *("join", str(coordinator), f"--name={name}", f"--wait={wait_seconds}"),
                    *(f"--token-file={KEYS_FOLDER}/{key}", f"--metrics={METRICS}", "--supervise"),
                    # A coordinator outside the cluster sees the address of the pod's machine.
                    "--advertise=$(POD_IP)",
                    *allowing_plugins(experiment),
                ],
                "env": [
                    {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
                ],
                "resources": wanted,
                **probed("/metrics"),
            }
            volumes = {KEYS_FOLDER: self.secret_volume(key)} | self.plugins_volume(experiment)
            manifest = self.job(component, self.pod_spec(container, volumes), count)
            manifest["spec"] |= REPLACED_IF_LOST
            return manifest

        threads = experiment.threads
        servers = [
            job(name, resources(threads.backend if name == BACKEND else threads.nodes))
            for name in experiment.parts.servers
        ]
        nodes = [
            resources(threads.nodes, *experiment.limits.of_node(node))
            for node in range(experiment.node_count)
        ]
        if all(wanted == nodes[0] for wanted in nodes):
            return [*servers, job(NODES, nodes[0], len(nodes))]
        return servers + [job(node_name(node), wanted) for node, wanted in enumerate(nodes)]
