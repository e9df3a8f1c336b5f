"""Costs as Jeong, Park, Hong and Seo count them in their comparison for intrusion detection."""

from gradwire.reporting.records import Record
from gradwire.results import folders
from gradwire_core.frameworks import BACKEND, Agreement

FORMULA = (
    "The formula is that of Jeong et al., for this model: the model down and up, or five sends "
    "in gossip, and a single batch's activations and gradients where the model is split. "
    "A real round sends every batch."
)
FLOPS = "Jeong et al. give their count for 91 features and 9 classes."

_BYTES_PER_NUMBER = 4
_MODELS_SENT = {Agreement.NONE: 0, Agreement.SERVER: 2, Agreement.GOSSIP: 5}
_FLOPS_PER_ROW = {("nids-cnn", None): 6.48e6, ("nids-cnn", "conv1"): 0.246e6}  # by model and cut


def formula_bytes(run: Record) -> float | None:
    """Per node and round, for the frameworks that the paper has."""
    if run.parts.pooled or run.parts.agreement not in _MODELS_SENT or _hands_off(run):
        return None
    model_bytes: int = _BYTES_PER_NUMBER * run.summary["model"]["node_parameters"]
    weights = _MODELS_SENT[run.parts.agreement] * model_bytes
    if not run.parts.is_split:
        return weights
    per_row = _bytes_at_the_cut(run) if run.settings else None
    return per_row and weights + 2 * int(run.settings["train.batch_size"]) * per_row


def flops_per_row(run: Record) -> float | None:
    cut = run.settings.get("model.cut") if run.parts.is_split else None
    return None if _hands_off(run) else _FLOPS_PER_ROW.get((run.summary["model"]["name"], cut))


def _hands_off(run: Record) -> bool:
    return bool(run.summary["model"].get("handoff"))


def _bytes_at_the_cut(run: Record) -> float | None:
    """For one row. Where the summary does not say, the back end returned that for each row."""
    if recorded := run.summary["model"].get("cut_bytes_per_row"):
        return float(recorded)
    with run.rows(folders.TRAFFIC) as links:
        for link in links:
            node = link["receiver"]
            if link["sender"] == BACKEND and (returned := int(link["payload_bytes"])):
                rows: int = sum(run.summary["shards"][node]) * run.settings["train.local_epochs"]
                return returned / rows
    return None
