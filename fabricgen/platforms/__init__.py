"""All that is known of each network OS, in one package for each. Only the registry imports them."""
