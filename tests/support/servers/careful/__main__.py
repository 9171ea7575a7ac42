"""A careful server of both eras that starts quickly, and can be given flaws by name.

Usage: python -S careful stdio|http|sse [PORT] [FLAW...]. Without a port, it prints its URL.
"""

import sys

if sys.argv[1] == "stdio":
    from on_stdio import serve
else:
    from on_http import serve

serve()
