"""Starts the real programs that the tests run the function under."""
