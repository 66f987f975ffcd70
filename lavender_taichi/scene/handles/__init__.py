"""The objects through which users reach the parts of a scene."""
