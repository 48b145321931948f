"""Prints the page at each address of the discovery name, which must be the same every time."""

import os
import socket
from urllib.request import urlopen

_, _, addresses = socket.gethostbyname_ex(os.environ["RENDER_DISCOVERY_SERVICE"])
pages = [{urlopen(f"http://{address}:10000").read().decode().strip() for _ in range(5)} for address in addresses]
print(*sorted(" ".join(seen) for seen in pages), sep="\n")
