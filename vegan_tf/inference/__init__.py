"""From a trained generator to masks, cut-outs and edits."""
