"""Record, replay and break Model Context Protocol servers.

The command line is the public interface. The modules of this package are private.
"""
