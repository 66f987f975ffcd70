"""The errors that the library raises."""


class LavenderError(Exception):
    """The base of every error of ours."""


class ModelError(LavenderError):
    """A model is malformed or unsupported, or lacks the part that was asked for."""


class ConfigError(LavenderError):
    """An option or experiment is invalid, or a call came at the wrong point in a scene's life."""


class ShapeError(LavenderError, ValueError):
    """An array or a selection of environments has the wrong shape or values."""


class BackendError(LavenderError):
    """A backend is missing, cannot do what was asked, or was replaced by a later `init`."""


class SnapshotError(LavenderError):
    """A snapshot is damaged, is of another scene, or comes from a newer release."""


class ModelWarning(UserWarning):
    """A model was loaded, but something in its file was corrected or has no effect."""
