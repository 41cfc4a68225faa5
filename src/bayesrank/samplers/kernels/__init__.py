"""Compiled inner loops. They see a prior only as tables and proposals, and no family at all."""
