"""The kinds of fault, one module for each family. `faults/registry.py` lists the modules."""
