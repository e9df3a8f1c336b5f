"""The peer: a node that agrees with its neighbours, with no aggregation server."""
