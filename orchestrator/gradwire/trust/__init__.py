"""Keys, tokens and certificates: who may join, and who may talk to whom."""
