"""Proving which path an op is given, whoever loads or calls the model."""
