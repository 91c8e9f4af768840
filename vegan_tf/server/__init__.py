"""`vegan_serve`: segmenting over HTTP, and a page on which a person corrects results."""
