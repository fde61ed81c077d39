"""From raw EEG or ready epochs to clean trials."""
