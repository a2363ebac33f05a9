"""Logging for the API, the workers and the runners."""

import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("rulemine").setLevel(logging.INFO)
