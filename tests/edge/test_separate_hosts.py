"""A server and three edge hosts, each with its own part of CICIDS2017, across a router."""

import pandas as pd
import pytest

import gradwire
from hosts import private_host
from support import bytes_sent, read_until

SERVER = "10.0.0.1"
NAT = """nft -f - <<END
table ip edge {
  chain leaving { type nat hook postrouting priority srcnat; oifname outside masquerade; }
  chain crossing {
    type filter hook forward priority 0; policy drop;
    ct state established accept
    iifname inside oifname outside tcp dport 7070-7072 accept
  }
}
END"""


@pytest.fixture(scope="module")
def slices(real_data, tmp_path_factory):
    rows = pd.read_csv(real_data / "cicids2017" / "sample.csv")
    lacking = [[], ["DDoS", "PortScan"], ["DoS Hulk"]]
    paths = [tmp_path_factory.mktemp("site") / "flows.csv" for _ in lacking]
    for index, (path, classes) in enumerate(zip(paths, lacking, strict=True)):
        own = rows.iloc[index::3]
        own[~own[" Label"].isin(classes)].to_csv(path, index=False)
    return paths


@pytest.mark.parametrize(
    ("framework", "nat"), [("federated", True), ("splitfed", True), ("gossip", False)]
)
def test_three_sites_train_and_their_bytes_agree_with_the_interfaces(
    slices, background, tmp_path, framework, nat
):
    with private_host("nft") as router:
        for number, bridge in enumerate(["outside", "inside"]):
            router.shell(
                f"ip link add {bridge} up type bridge",
                f"ip address add 10.0.{number}.254/24 dev {bridge}",
            )
        router.shell("echo 1 > /proc/sys/net/ipv4/ip_forward", NAT if nat else "")
        server, *edges = (router.another() for _ in range(4))
        server.plug(router, "outside", SERVER)
        for number, edge in enumerate(edges, start=1):
            edge.plug(router, "inside", f"10.0.1.{number}")

        settings = ["edge", f"framework={framework}", "rounds=6"]
        serving = background(
            "serve", *settings, "--advertise", SERVER, "--out", tmp_path, host=server
        )
        assert "coordinator 7070, aggregator 7071, backend 7072" in read_until(serving, "Ports")
        line = read_until(serving, "gradwire join").split()[1:]
        nodes = [
            background(
                *line, "--data", path, "--name", f"node-{index}", "--allow-activations", host=edge
            )
            for index, (edge, path) in enumerate(zip(edges, slices, strict=True))
        ]
        assert [process.wait(200) for process in (serving, *nodes)] == [0] * 4
        counted = sum(host.tcp_payload_received() for host in (server, *edges))

    summary = gradwire.Run(tmp_path).summary
    assert bytes_sent(tmp_path) == pytest.approx(counted, rel=0.01)
    assert summary["payload_bytes"] == summary["expected_payload_bytes"]
    assert (summary["participants"]["node-1"]["host"] == "10.0.0.254") == nat
    assert summary["shards"]["node-1"][summary["data"]["classes"].index("DDoS")] == 0
    assert len(summary["per_site"]) == 3
    assert summary["macro_f1"] > 1.5 * summary["commonest_class"]["macro_f1"]
