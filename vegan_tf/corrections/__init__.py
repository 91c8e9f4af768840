"""Correcting a result with clicks and a box, from what the generator has already seen of the photo."""
