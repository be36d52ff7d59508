"""The parsed network as the packet engine sees it, with the user's failures and assumptions."""
