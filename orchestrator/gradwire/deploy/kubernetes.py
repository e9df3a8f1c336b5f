"""`export kubernetes`: a whole testbed, with the orchestrator in the cluster."""

import glob
import shlex
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from gradwire.deploy.confinement import check_fits_image, data_paths, plugins_inside
from gradwire.deploy.image import DEFAULT_IMAGE
from gradwire.deploy.manifests import (
    COMPONENT,
    INSTANCE,
    KEYS_FOLDER,
    METRICS,
    NODE_TOKEN_KEY,
    SERVER_TOKEN_KEY,
    Manifest,
    Testbed,
    probed,
    resources,
)
from gradwire.results.folders import EXPERIMENT
from gradwire.settings.layers import Layers
from gradwire.trust.keys import KEYS_FILE, NODE_TOKEN, SERVER_TOKEN
from gradwire_core.addresses import DEFAULT_PORT, Address
from gradwire_core.experiment import Experiment

ORCHESTRATOR, FILES = "orchestrator", "files"
FILES_FOLDER, SETTINGS_FOLDER = "/files", "/settings"
WAIT_SECONDS = 3600  # the orchestrator reads the data before it listens


class _Dumper(yaml.SafeDumper):
    """For people who edit the file: no anchors, and text of several lines as a block."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def export(layers: Layers, image: str | None) -> str:
    experiment = layers.with_nodes_from_data().experiment()
    check_fits_image(experiment)
    testbed = Testbed("gradwire", image or DEFAULT_IMAGE)
    coordinator = Address(f"{testbed.name_of(ORCHESTRATOR)}-0.{testbed.name}", DEFAULT_PORT)
    manifests = [
        *_files(testbed),
        _service(testbed),
        testbed.manifest("ConfigMap", ORCHESTRATOR, data={EXPERIMENT: _settings(experiment)}),
        *testbed.plugins(experiment),
        _orchestrator(testbed, experiment),
        *testbed.participants(experiment, coordinator, WAIT_SECONDS),
    ]
    header = _instructions(testbed, [*data_paths(experiment).values()])
    return header + yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False)


def _instructions(testbed: Testbed, data: list[Path]) -> str:
    files, orchestrator = testbed.name_of(FILES), testbed.name_of(ORCHESTRATOR)
    bring_data = [
        f"kubectl apply -f testbed.yaml -l {COMPONENT}={FILES}",
        f"kubectl wait pod/{files} --for=condition=Ready --timeout=10m",
        *(
            f"kubectl cp {shlex.quote(str(_to_copy(path)))} {files}:{FILES_FOLDER}/"
            for path in data
        ),
    ]
    steps = {
        "Save this as testbed.yaml. Make the keys, which it does not hold": [
            "gradwire keys keys",
            f"kubectl create secret generic {testbed.name} --from-file=keys/{KEYS_FILE} "
            f"--from-file={NODE_TOKEN_KEY}=keys/{NODE_TOKEN.as_posix()} "
            f"--from-file={SERVER_TOKEN_KEY}=keys/{SERVER_TOKEN.as_posix()}",
        ],
        "Bring the data in": bring_data if data else [],
        "Train, and wait until the run has completed or failed": [
            "kubectl apply -f testbed.yaml",
            f"kubectl wait job/{orchestrator} --for=jsonpath='{{.status.conditions[0].type}}' "
            "--timeout=-1s",
        ],
        "Bring the run folder out": [f"kubectl cp {files}:{FILES_FOLDER}/runs runs"],
        "Delete everything, the data and the runs too": [
            "kubectl delete -f testbed.yaml",
            f"kubectl delete secret {testbed.name}",
        ],
    }
    text = "\n".join(
        "\n  ".join([f"{title}:", *commands]) for title, commands in steps.items() if commands
    )
    return "".join(f"# {line}\n" for line in text.splitlines())


def _to_copy(data: Path) -> Path:
    """The file or folder itself, or the folder that holds every match of a glob."""
    return next(p for p in [data, *data.parents] if p.exists() or not glob.has_magic(str(p)))


def _settings(experiment: Experiment) -> str:
    settings = experiment.model_dump(mode="json", exclude_unset=True)
    for name, plugin in experiment.with_plugins_at(plugins_inside(experiment)).plugins().items():
        section, key = name.split(".")
        settings[section][key] = str(plugin)
    for key, data in data_paths(experiment).items():
        inside = data.relative_to(_to_copy(data).parent)
        settings["data"][key] = str(PurePosixPath(FILES_FOLDER, *inside.parts))
    return yaml.safe_dump(settings, sort_keys=False)


def _files_volume(testbed: Testbed) -> dict[str, Manifest]:
    return {FILES_FOLDER: {"persistentVolumeClaim": {"claimName": testbed.name_of(FILES)}}}


def _files(testbed: Testbed) -> list[Manifest]:
    """`kubectl cp` needs a running container, both before the run and after it."""
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
    idler = {
        "command": ["sleep", "infinity"],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}},
    }
    spec = testbed.pod_spec(idler, _files_volume(testbed))
    spec |= {"restartPolicy": "Always", "terminationGracePeriodSeconds": 1}
    return [
        testbed.manifest("PersistentVolumeClaim", FILES, spec=claim),
        testbed.manifest("Pod", FILES, spec=spec),
    ]


def _service(testbed: Testbed) -> Manifest:
    """It gives every pod of a Job the name JOB-INDEX.SERVICE."""
    spec = {
        "clusterIP": "None",
        "selector": {INSTANCE: testbed.name},
        "publishNotReadyAddresses": True,
        "ports": [{"name": "metrics", "port": METRICS.port, "targetPort": "metrics"}],
    }
    return testbed.manifest("Service", "network", name=testbed.name, spec=spec)


def _orchestrator(testbed: Testbed, experiment: Experiment) -> Manifest:
    container = {
        "args": [
            *("serve", f"{SETTINGS_FOLDER}/{EXPERIMENT}", "--no-servers"),
            *(f"--keys={KEYS_FOLDER}", f"--metrics={METRICS}"),
        ],
        "workingDir": FILES_FOLDER,  # so each run gets a new folder in its runs/
        "resources": resources(experiment.threads.evaluation),
        **probed("/targets"),
    }
    volumes = (
        _files_volume(testbed)
        | testbed.plugins_volume(experiment)
        | {
            KEYS_FOLDER: testbed.secret_volume(KEYS_FILE),
            SETTINGS_FOLDER: {"configMap": {"name": testbed.name_of(ORCHESTRATOR)}},
        }
    )
    # A ReadWriteOnce volume is shared only by pods on one machine.
    beside_files = {
        "labelSelector": {"matchLabels": testbed.labels(FILES)},
        "topologyKey": "kubernetes.io/hostname",
    }
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside_files]}}
    return testbed.job(ORCHESTRATOR, testbed.pod_spec(container, volumes) | {"affinity": affinity})
