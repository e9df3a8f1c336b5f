"""The aggregation server and the split back-end server."""
