"""Scrapes what a discovery page lists until the testbed ends, then prints who answered."""

import json
import sys
import time
from contextlib import suppress
from http.client import HTTPException
from urllib.request import urlopen

answered = set()
with suppress(OSError, HTTPException):
    while True:
        for target in json.load(urlopen(sys.argv[1])):
            [address], labels = target["targets"], target["labels"]
            urlopen(f"http://{address}{labels['__metrics_path__']}").read()
            answered.add(labels["instance"])
        time.sleep(0.3)
print(*answered)
