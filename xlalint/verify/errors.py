"""The one error that verification raises."""


class CannotVerify(Exception):
    """Verification cannot start. The message names the cause in one line."""


class NoAccelerator(CannotVerify):
    """The runtime has no CPU device to fall back on. Nothing that the user gave is wrong."""
