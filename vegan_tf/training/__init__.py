"""From folders of photos to a trained generator."""
