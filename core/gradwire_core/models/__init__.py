"""The models, how they are cut and counted, and their fast kernels."""
