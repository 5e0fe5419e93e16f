"""What the backends share that run a model on this machine. None of it imports torch."""
