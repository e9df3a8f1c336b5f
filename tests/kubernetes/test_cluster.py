"""Against a real API server and controller manager, in namespaces that enforce `restricted`."""

import json
import shlex
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gradwire
from support import rounds_recorded, times, wait_until, words

CODEC = f"{Path(__file__).parents[2]}/examples/eight_bits.py:EightBits"
SCRAPER = Path(__file__).with_name("scraper.py")
TINY = {"nodes": 2, "rounds": 2, "data.rows": 200, "model.name": "beamforming-mlp"}


def on_kubernetes(namespace, *arguments, verb="run"):
    where = ["--on=kubernetes", f"--advertise={namespace.address}", "--out=out"]
    return shlex.join(["gradwire", verb, *words(TINY), *where, *arguments])


def with_patience(assignment, line):
    code = f"import gradwire.launch.kubernetes as k, gradwire.cli as c; k.{assignment}; c.main()"
    return shlex.join([sys.executable, "-c", code]) + line.removeprefix("gradwire")


def assert_same_model(run, local):
    assert run.summary["status"] == "completed"
    assert run.summary["model_sha256"] == local.summary["model_sha256"]


def copy(namespace, line):
    """`kubectl cp` needs a real kubelet, so this goes to the folder behind the pod's volume."""

    def here(place):
        name, is_in_pod, path = place.partition(":")
        if not is_in_pod:
            return namespace.home / place
        [pod] = namespace.get(f"pods --field-selector=metadata.name={name},status.phase=Running")
        mounts = pod["spec"]["containers"][0]["volumeMounts"]
        [mount] = [mount for mount in mounts if path.startswith(f"{mount['mountPath']}/")]
        [volume] = [volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"]]
        claim = namespace.claims / volume["persistentVolumeClaim"]["claimName"]
        return claim / path.removeprefix(f"{mount['mountPath']}/")

    source, target = map(here, shlex.split(line)[2:])
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def scrape_until_done(namespace):
    """Once every probe has passed. Until it is scraped, the orchestrator lingers."""
    namespace.sh("kubectl wait job/gradwire-node --for=jsonpath={.status.ready}=2 --timeout=2m")
    namespace.sh("kubectl wait pods --all --for=condition=Ready --timeout=2m")
    [pod] = namespace.get("pods -l app.kubernetes.io/component=orchestrator")
    targets = f"http://{pod['status']['podIP']}:9470/targets"
    found = namespace.sh(shlex.join([sys.executable, str(SCRAPER), targets])).split()
    assert sorted(found) == ["aggregator", "backend", "node-0", "node-1", "orchestrator"]


def test_the_namespace_does_refuse_a_lax_pod(namespace):
    assert 'violates PodSecurity "restricted' in namespace.sh("kubectl run lax --image=x", status=1)


def test_the_export_trains_by_the_commands_in_its_header(namespace, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=list("abcdef"))
    table["label"] = np.where(table.a > 0, "attack", "benign")
    table.to_csv(tmp_path / "my flows.csv", index=False)
    settings = TINY | {"framework": "splitfed", "data.path": tmp_path / "my flows.csv"}
    settings["compression.weights"] = CODEC
    text = gradwire.export("kubernetes", settings)
    (tmp_path / "testbed.yaml").write_text(text)

    for line in [line[4:] for line in text.splitlines() if line.startswith("#   ")]:
        if line.startswith("kubectl cp"):
            copy(namespace, line)
            continue
        if line == "kubectl delete -f testbed.yaml":
            namespace.sh("kubectl wait jobs --all --for=condition=Complete")
        namespace.sh(line)
        if line == "kubectl apply -f testbed.yaml":
            scrape_until_done(namespace)

    [folder] = tmp_path.glob("runs/*")
    local = gradwire.run(settings, out=tmp_path / "local", quiet=True)
    assert_same_model(gradwire.Run(folder), local)
    wait_until(lambda: not namespace.leftovers())


def test_compare_gives_the_local_models_and_leaves_nothing(namespace, tmp_path):
    namespace.sh(
        on_kubernetes(
            namespace, "limits.cpus=[0.5,1]", f"compression.weights={CODEC}", verb="compare"
        )
    )
    assert namespace.leftovers() == []
    local = gradwire.compare(
        TINY, compression={"weights": CODEC}, out=tmp_path / "local", quiet=True
    ).runs
    runs = gradwire.Comparison(tmp_path / "out").runs
    assert len(runs) == 6
    for name, run in runs.items():
        assert_same_model(run, local[name])
        logs = {log.stem: log.read_text() for log in run.folder.glob("logs/*")}
        assert logs.keys() == {log.stem for log in local[name].folder.glob("logs/*")}
        for participant, text in logs.items():
            assert f"joined a {name} run as {participant}" in text
            assert "gw1-" not in text


def test_ctrl_c_keeps_the_logs_and_leaves_nothing(namespace, tmp_path):
    with namespace.started(
        on_kubernetes(namespace, "framework=gossip", "rounds=100000", "--quiet")
    ) as run:
        wait_until(lambda: rounds_recorded(tmp_path / "out") or run.poll())
        assert "gw1-" not in json.dumps(namespace.get("jobs,pods,secrets"))
        run.send_signal(signal.SIGINT)
        _, errors = run.communicate()
    assert run.returncode == 1, errors
    assert gradwire.Run(tmp_path / "out").summary["status"] == "interrupted"
    assert "as node-1" in (tmp_path / "out/logs/node-1.log").read_text()
    assert namespace.leftovers() == []


def test_the_secret_of_a_killed_orchestrator_goes_with_its_jobs(namespace):
    with namespace.started(on_kubernetes(namespace)):
        wait_until(lambda: namespace.get("secrets"))
    assert {job["spec"]["ttlSecondsAfterFinished"] for job in namespace.get("jobs")} == {3600}
    namespace.sh("kubectl delete jobs --all")
    wait_until(lambda: not namespace.leftovers())


def test_an_image_that_cannot_be_pulled_ends_the_wait(namespace):
    errors = namespace.sh(on_kubernetes(namespace, "--image=absent:1"), status=1)
    assert 'cannot start: ImagePullBackOff: Back-off pulling image "absent:1"' in errors
    assert namespace.leftovers() == []


def test_a_quota_ends_the_wait(namespace):
    namespace.sh("kubectl create quota none --hard=pods=0")
    wait_until(lambda: namespace.get("quota")[0]["status"])
    errors = namespace.sh(on_kubernetes(namespace), status=1)
    assert "the cluster refused a pod" in errors
    assert "exceeded quota" in errors
    assert namespace.leftovers() == []


def test_a_pod_that_cannot_reach_the_orchestrator_ends_the_wait(namespace, tmp_path):
    nobody = "--advertise=10.244.0.254"  # on the pods' own link
    line = on_kubernetes(namespace, "framework=centralized", nobody)
    errors = namespace.sh(with_patience("DIAL_SECONDS = 0", line), status=1)
    assert "node-0 ended before the run began: Error: gradwire: gave up waiting for" in errors
    assert "gave up" in (tmp_path / "out/logs/node-0.log").read_text()
    assert namespace.leftovers() == []


def test_a_pod_with_no_room_ends_the_wait(namespace):
    line = on_kubernetes(namespace, "framework=centralized", "limits.cpus=64")
    errors = namespace.sh(with_patience("START_SECONDS = 8", line), status=1)
    assert "Waiting up to 8 s for room for node-0" in errors
    assert "node-0 did not start within 8 s: Unschedulable: 0/1 nodes are available" in errors
    assert namespace.leftovers() == []


def test_an_evicted_pod_is_replaced_and_the_run_cleans_up_even_after_a_change_of_context(
    namespace, tmp_path
):
    with namespace.started(
        on_kubernetes(namespace, "framework=gossip", "rounds=100000", "--quiet")
    ) as run:
        wait_until(lambda: rounds_recorded(tmp_path / "out") or run.poll())
        namespace.sh("kubectl config unset current-context")
        namespace.sh(
            "kubectl --context=test delete pod -l batch.kubernetes.io/job-completion-index=1"
        )
        wait_until(lambda: times(tmp_path / "out", "node-1", "returned"))
        run.terminate()
        run.communicate()
    namespace.sh("kubectl config use-context test")
    assert namespace.leftovers() == []
