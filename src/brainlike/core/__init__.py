"""What every layer shares: errors, labels, threads, memory, progress and safe writes."""
