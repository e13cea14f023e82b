"""Compression of bytes. Its names are public as attributes of `contextree`."""
