"""Awkward names, and ways to read and change results folders."""

import html
import json
import re

import numpy as np
import pandas as pd
import yaml

AWKWARD = ["<script>", "=1+1", "$x$", "a|b", "_%&#{}~^\\", "[*]--`b`", "-@", "Größe"]
NON_LATIN = ["Атака", "攻击"]
LONG = [f"a name that goes on and on and on and on, number {n}" for n in ("one", "two")]
CLASSES = [*AWKWARD, *NON_LATIN, *LONG, *(f"class {number}" for number in range(11))]
TITLE = "</title><script>alert(1)</script> & Co"
NOTE = "<img src=x onerror=alert(2)> is `<b>` text"
TUNING = "=A1|<i>_$"


def table(folder, name):
    return pd.read_csv(folder / "report" / f"{name}.csv")


def summaries(folder):
    """A row for each point of a campaign, straight from its files."""
    runs = json.loads((folder / "campaign.json").read_bytes())["runs"]
    return pd.DataFrame(
        json.loads(path.read_bytes()) | run["values"] | {"folder": path.parent}
        for run in runs
        if (path := folder / run["folder"] / "summary.json").exists()
    )


def words(page, start="<header>", end="</html>"):
    """What a part of the page says."""
    part = page.read_text("utf-8").split(start)[1].split(end)[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", part)).split())


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def change_settings(run, **changes):
    path = run / "experiment.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_bytes()) | changes))


def enlarge(run, nodes, rounds):
    """The files of a run far longer and wider than a test has time to train."""
    random, names = np.random.default_rng(0), [f"node-{index}" for index in range(nodes)]
    change_settings(run, nodes=nodes, rounds=rounds)
    summary = json.loads((run / "summary.json").read_bytes())
    shards = random.integers(0, 40, (nodes, len(summary["data"]["classes"]))).tolist()
    change_json(
        run / "summary.json",
        nodes=nodes,
        rounds=rounds,
        shards=dict(zip(names, shards, strict=True)),
    )
    table = pd.read_csv(run / "rounds.csv").sample(rounds, replace=True, random_state=0)
    out = [" ".join(random.choice(names, nodes // 4, replace=False)) for _ in range(rounds)]
    table.assign(round=range(1, rounds + 1), nodes_out=out).to_csv(run / "rounds.csv", index=False)
    links = pd.read_csv(run / "traffic.csv")

    def moved(offset):
        def move(match):
            return names[(int(match[1]) + offset) % nodes]

        ends = ("sender", "receiver")
        return links.assign(
            **{e: links[e].str.replace(r"node-(\d+)", move, regex=True) for e in ends}
        )

    wider = pd.concat(map(moved, range(0, nodes, summary["nodes"])))
    wider.sort_values("round").to_csv(run / "traffic.csv", index=False)
    return run
