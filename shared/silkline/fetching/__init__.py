"""HTTP with limits on time, size and the addresses that may be reached."""
