"""The process between xlalint and a replayed command.

It gives the command a copy-on-write view of the files, and leaves none of its processes behind. It
runs in isolated mode, as a package of its own, so it may import only the standard library.
"""
