"""The code that runs inside the user's program.

This package is copied next to a `sitecustomize` module for each replay, because the user's
interpreter need not have xlalint. So it may import only the standard library and itself. It asks
about the device through the runtime's own probe, which is copied with it: see `interface`.
"""
