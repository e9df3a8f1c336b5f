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
    if run.parts.pooled or run.parts.agreement not in _MODELS_SENT:
        return None
    model_bytes: int = _BYTES_PER_NUMBER * run.summary["model"]["node_parameters"]
    weights = _MODELS_SENT[run.parts.agreement] * model_bytes
    if not run.parts.is_split:
        return weights
    per_row, batch = _bytes_at_the_cut(run), run.settings.get("train.batch_size")
    return weights + 2 * int(batch) * per_row if per_row and batch else None


def flops_per_row(run: Record) -> float | None:
    cut = run.settings.get("model.cut") if run.parts.is_split else None
    return _FLOPS_PER_ROW.get((run.summary["model"]["name"], cut))


def _bytes_at_the_cut(run: Record) -> float | None:
    """For one row. In a round that loses nobody, the back end returns that for each row."""
    if run.settings.get("compression.gradients", "none") != "none":
        return None
    with run.rows(folders.ROUNDS) as rounds:
        whole = next((row for row in rounds if not row.get("lost")), None)
        if not whole or not (rows := int(whole["rows_processed"])):
            return None
        number = int(whole["round"])
    returned = 0
    with run.rows(folders.TRAFFIC) as links:
        for link in links:
            if int(link["round"]) > number:
                break
            if (int(link["round"]), link["sender"]) == (number, BACKEND):
                returned += int(link["payload_bytes"])
    return returned / rows
