"""Listeners, which serve clients on stdio, Streamable HTTP and HTTP+SSE."""
