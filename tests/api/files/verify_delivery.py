"""Exits with 0 if the reference library takes a delivery. Arguments: key, body, headers as JSON."""

import json
import sys

from standardwebhooks import Webhook

key, body, headers = sys.argv[1:]
Webhook(key).verify(body, json.loads(headers))
