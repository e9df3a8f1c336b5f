"""The orchestrator's end of the control plane."""
