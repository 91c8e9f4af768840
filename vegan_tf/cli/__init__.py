"""One file per command: flags in, one library call, messages out."""
