"""A browser whose user approves at once: it follows the link's redirects."""

import sys
import urllib.request

urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).read()
