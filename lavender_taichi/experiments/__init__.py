"""Experiments written in YAML: a scene, a list of stages and the criteria that judge them."""
