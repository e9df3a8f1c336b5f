"""Draws frameworks.svg from a `cicids2017` campaign: python docs/figures/frameworks.py FOLDER."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import gradwire
from gradwire.reporting.palette import STYLES

SHARDS = {"iid": "IID shards", "dirichlet": "Dirichlet shards", "skewed": "Skewed shards"}
NAMES = {"federated": "federated (10 epochs a round)"}
MARKERS = {"federated": "s", "split": "^", "splitfed": "D", "gossip": "o"}

results = gradwire.Campaign(sys.argv[1]).results
results = results.query("`data.task` == 'multiclass' and status == 'completed'")
plt.rcParams |= {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "gradwire",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
figure, panels = plt.subplots(1, 3, figsize=(8, 3.1), sharey=True, layout="constrained")
for panel, (partition, title) in zip(panels, SHARDS.items(), strict=True):
    own = results[results["data.partition"] == partition]
    for framework, runs in own.groupby("framework", sort=False):
        style = {"color": STYLES[framework].colour, "label": NAMES.get(framework, framework)}
        score, spread = runs.macro_f1.mean(), runs.macro_f1.std()
        if traffic := runs.socket_bytes.mean():
            panel.errorbar(traffic, score, spread, fmt=MARKERS[framework], capsize=2, **style)
        else:
            panel.axhline(score, linestyle="--", linewidth=0.8, **style)
    panel.set(title=title, xscale="log", xlim=(7e7, 1.3e11), ylim=(0, 0.8))
    panel.set_xticks([1e8, 1e9, 1e10, 1e11], ["0.1", "1", "10", "100"])
    panel.minorticks_off()
panels[0].set_ylabel("Macro F1 on the test rows")
panels[1].set_xlabel(f"GB through the sockets in {results.rounds.max()} rounds")
figure.legend(
    *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
)
figure.savefig(Path(__file__).with_suffix(".svg"), metadata={"Date": None})
