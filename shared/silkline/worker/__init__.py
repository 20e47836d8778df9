"""The runtime on one machine: a pool of processes, and the loops that they run."""
