"""Signing in to servers, and an authorization server to test clients with."""
