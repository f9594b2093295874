"""Sites: the maps of buildings, kept from one run to the next."""
