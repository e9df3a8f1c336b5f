"""The testbed as files for Docker Compose and Kubernetes."""
