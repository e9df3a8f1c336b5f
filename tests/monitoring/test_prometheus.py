"""A real Prometheus, with the shipped configuration, is asked about runs that have ended."""

import json
import math
import re
import subprocess
import time
from types import SimpleNamespace

import pytest

import gradwire
from monitoring.lab import CONFIGURATION, DEPLOY, HOST, open_lab, require
from support import SMALL, wait_until, words

METRICS = f"{HOST}:9470"
DIRECT = {"node-0": f"{HOST}:9471", "node-1": f"{HOST}:9472"}
SETTINGS = words(SMALL | {"nodes": 3, "dropout.rate": 0.4})


def start_local(lab):
    options = ["--metrics", METRICS, "--out", "run", "--quiet"]
    return [lab.gradwire("run", *SETTINGS, "framework=decentralized-splitfed", *options)], {}


def start_served(lab):
    """The last node serves its page where the orchestrator cannot reach it."""
    token = gradwire.keys(lab.folder / "keys")
    options = ["--metrics", METRICS, "--out", "run", "--quiet", "--keys", "keys"]
    processes = [lab.gradwire("serve", *SETTINGS, "framework=splitfed", *options)]
    for name, address in (DIRECT | {"node-2": "127.0.0.1:9473"}).items():
        options = ["--token-file", token, "--name", name, "--metrics", address]
        processes.append(lab.gradwire("join", f"{HOST}:7070", *options))
    return processes, DIRECT


@pytest.fixture(scope="module", params=[start_local, start_served], ids=["run", "serve"])
def ended(request, tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        began = time.time()
        processes, direct = request.param(lab)
        wait_until((lab.folder / "run/summary.json").exists)
        targets = json.loads(lab.get("http://orchestrator:9470/targets"))
        hosts = {t["labels"]["instance"]: t["targets"][0] for t in targets}
        paths = {t["labels"]["instance"]: t["labels"]["__metrics_path__"] for t in targets}
        paths["orchestrator"] = "/metrics"  # or this visit would pass for one of Prometheus's
        pages = [lab.get(f"http://{host}{paths[name]}") for name, host in hosts.items()]
        assert [process.wait() for process in processes] == [0] * len(processes)
        # A failed scrape ends a target's series, and the dashboard has to outlast that.
        wait_until(lambda: not lab.ask("query", query="gradwire_messages_total")["result"])
        run = gradwire.Run(lab.folder / "run")
        yield SimpleNamespace(
            lab=lab, run=run, began=began, direct=direct, hosts=hosts, pages=pages
        )


def test_promtool_accepts_the_configuration():
    require("promtool")
    subprocess.run(["promtool", "check", "config", CONFIGURATION], check=True)


def test_promtool_accepts_every_page(ended):
    for page in ended.pages:
        assert "gradwire_" in page
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


def test_everyone_is_scraped_either_directly_or_through_the_relay(ended):
    everyone = ["orchestrator", *ended.run.summary["participants"]]
    assert ended.hosts == dict.fromkeys(everyone, "orchestrator:9470") | ended.direct
    for metric in ("process_cpu_seconds_total", "process_resident_memory_bytes"):
        values = ended.lab.last(metric, "instance")
        assert values.keys() == {(name,) for name in everyone}
        assert all(values.values())


@pytest.mark.parametrize("column", ["socket_bytes", "payload_bytes", "messages"])
def test_each_link_equals_traffic_csv(ended, column):
    recorded = ended.run.traffic.groupby(["sender", "receiver"])[column].sum()
    assert recorded.sum() > 0
    assert ended.lab.last(f"gradwire_{column}_total", "sender", "receiver") == recorded.to_dict()


@pytest.mark.parametrize(
    ("metric", "score"),
    [("loss", "loss"), ("accuracy_ratio", "accuracy"), ("macro_f1_ratio", "macro_f1")],
)
def test_the_last_scores_are_scraped(ended, metric, score):
    scraped = ended.lab.last(f"gradwire_{metric}", "part")
    assert scraped["test",] == ended.run.summary[score]
    assert scraped["validation",] == pytest.approx(ended.run.rounds[score].iloc[-1])


def test_the_work_done_equals_rounds_csv(ended):
    rounds, last = ended.run.rounds, ended.lab.last
    assert last("gradwire_round") == {(): len(rounds)}
    assert last("gradwire_active_nodes") == {(): rounds.active.iloc[-1]}
    assert last("gradwire_round_duration_seconds_sum")[()] == pytest.approx(rounds.seconds.sum())
    assert last('gradwire_loss{part="train"}')[()] == pytest.approx(rounds.train_loss.iloc[-1])
    flops = last("gradwire_flops_total", "instance")
    assert flops.pop(("backend",)) == rounds.backend_flops.sum()
    assert sum(flops.values()) == rounds.node_flops.sum()
    rows = last('gradwire_rows_total{instance=~"node-.*"}', "instance")
    assert sum(rows.values()) == rounds.rows_processed.sum()
    out = " ".join(rounds.nodes_out).split()
    assert last("gradwire_dropouts_total", "node") == {node: out.count(*node) for node in rows}


def test_every_query_of_the_dashboard_returns_data(ended):
    dashboard = json.loads((DEPLOY / "grafana/dashboards/gradwire.json").read_text("utf-8"))
    [variable] = dashboard["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    [run] = ended.lab.ask(f"label/{label}/values", **{"match[]": metric})
    variables = {variable["name"]: run, "__range": "30m", "__rate_interval": "8s"}
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert targets
    for target in targets:
        query = re.sub(r"\$(\w+)", lambda found: variables[found[1]], target["expr"])
        if target.get("instant"):
            series = ended.lab.ask("query", query=query)["result"]
            points = [one["value"] for one in series]
        else:
            span = {"start": ended.began, "end": time.time(), "step": 2}
            series = ended.lab.ask("query_range", query=query, **span)["result"]
            points = [point for one in series for point in one["values"]]
        assert any(math.isfinite(float(value)) for _, value in points), query
        for name in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert all(name in one["metric"] for one in series), query


def test_every_query_in_the_docs_returns_data(ended):
    page = (DEPLOY.parent / "docs/metrics.md").read_text("utf-8")
    down, *others = page.split("```promql\n")[1].split("```")[0].splitlines()
    span = {"start": ended.began, "end": time.time(), "step": 2}
    for query in [down.replace("== 0", "== 1"), *others]:
        assert ended.lab.ask("query_range", query=query, **span)["result"], query
    assert ended.lab.ask("label/folder/values") == [ended.run.folder.name]
