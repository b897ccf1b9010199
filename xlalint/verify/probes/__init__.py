"""The code that runs inside the user's program.

This package is copied next to a `sitecustomize` module for each replay, because the user's
interpreter need not have xlalint. It may import the standard library and itself, and takes torch
and torch_xla from `sys.modules` once the program has imported them.

For the same reason it cannot use `xlalint.models`. Library names stand only in `device`, `tensors`,
`checkpoints`, `trackers`, `environment`, `startup` and `survey`.
"""
