"""Facts about a problem's structure, which the search and the certifier both trust."""
