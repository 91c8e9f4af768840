"""Generators, critics and their backbones."""
