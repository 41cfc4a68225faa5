"""Columns of any type become numbers, or codes with their labels."""
