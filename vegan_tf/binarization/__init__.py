"""From a VER to a mask."""
