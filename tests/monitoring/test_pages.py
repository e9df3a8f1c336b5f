"""The pages themselves, on loopback and with no Prometheus."""

import json
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import pytest
from prometheus_client.parser import text_string_to_metric_families

import gradwire
from gradwire.conducting import monitor
from gradwire_core.addresses import ANY_LOOPBACK_PORT, LOOPBACK, Address
from gradwire_core.node.metrics import Exporter, own_path
from support import SMALL, command, started, wait_until, words


def get(address, path):
    """The body, or None if there is no such page."""
    with suppress(OSError, HTTPException), closing(HTTPConnection(*address)) as http:
        http.request("GET", path)
        response = http.getresponse()
        return response.read() if response.status == 200 else None
    return None


def total(page, name):
    families = text_string_to_metric_families(page.decode())
    return sum(one.value for family in families for one in family.samples if one.name == name)


@pytest.fixture
def free_address():
    with socket.create_server(ANY_LOOPBACK_PORT) as probe:
        return Address(*probe.getsockname())


def test_compare_keeps_its_runs_apart_even_for_a_scraper_that_holds_on_to_old_targets(
    tmp_path, free_address
):
    labels_at, last_pages = {}, {}

    def scrape():
        for target in json.loads(get(free_address, "/targets") or "[]"):
            labels_at[target["labels"]["__metrics_path__"]] = target["labels"]
        for path, labels in labels_at.items():
            if page := get(free_address, path):
                last_pages[labels["framework"], labels["instance"]] = page

    settings = words(SMALL | {"nodes": 2, "rounds": 1})
    with started("compare", *settings, "--metrics", free_address, "--out", tmp_path) as process:
        wait_until(lambda: scrape() or process.poll() is not None)
    assert process.returncode == 0
    assert len({labels["run"] for labels in labels_at.values()}) == 6
    for framework, run in gradwire.Comparison(tmp_path).runs.items():
        pages = b"".join(last_pages[framework, name] for name in run.summary["participants"])
        assert total(pages, "gradwire_payload_bytes_total") == run.summary["payload_bytes"]
        test_loss = f'gradwire_loss{{part="test"}} {run.summary["loss"]}'
        assert test_loss in last_pages[framework, "orchestrator"].decode()


def test_a_run_that_nobody_scrapes_ends_and_frees_its_port(train, free_address, monkeypatch):
    monkeypatch.setattr(monitor, "LINGER_SECONDS", 0.1)
    run = train(framework="centralized", rounds=1, metrics=str(free_address))
    assert run.summary["status"] == "completed"
    assert get(free_address, "/metrics") is None


def test_a_participant_does_not_answer_for_an_earlier_one_of_the_same_name():
    earlier, later = Exporter(None), Exporter(ANY_LOOPBACK_PORT)
    for exporter in (earlier, later):
        exporter.follow("node-1", run="a run")
    address = Address(LOOPBACK, later.port)
    page = get(address, "/metrics")
    assert get(address, own_path(page, "node-1"))
    assert get(address, own_path(earlier.metrics.text(), "node-1")) is None
    assert own_path(page, "node-0") is None


@pytest.mark.parametrize("verb", ["run", "join"])
def test_a_taken_port_is_refused(tmp_path, free_address, verb):
    arguments = {
        "run": [*words(SMALL), "--out", tmp_path / "out"],
        "join": [free_address, "--token-file", gradwire.keys(tmp_path / "keys")],
    }
    with socket.create_server(ANY_LOOPBACK_PORT) as occupant:
        taken = Address(*occupant.getsockname())
        done = command(verb, *arguments[verb], "--metrics", taken)
    assert done.returncode == 2
    assert f"gradwire: --metrics: cannot listen on {taken}: the port is taken" in done.stderr
    assert not (tmp_path / "out").exists()
