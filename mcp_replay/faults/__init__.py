"""Scenarios, and the stage that injects their faults."""
