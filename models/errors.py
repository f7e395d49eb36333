"""What can go wrong between a bundle on disk and a verdict."""

from schemas.errors import TamizError


class BundleError(TamizError):
    """The bundle is missing, damaged or of a format that this release does not know."""


class DeviceError(TamizError):
    """The device that was asked for cannot run the model."""


class ScoringError(TamizError):
    """The model gave something that is not a number."""
