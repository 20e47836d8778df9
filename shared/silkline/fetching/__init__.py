"""Gets a URL's bytes, with limits on time, size and the addresses that may be reached.

`fetcher` has the contract, `client` implements it for HTTP, and `choosing` picks the implementation for a crawl.
"""
