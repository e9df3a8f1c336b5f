"""A participant's log. Each line names its process, so that an operator can find it."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s")
