"""Which layer of which network accounts for each brain region."""
