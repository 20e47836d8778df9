"""The steps of a crawl. The path of a page, by file:

1. `start` puts the start URLs in the frontier, and `frontier.leasing` hands them out in batches.
2. `visit` is a worker's loop, and drives steps 3 to 6.
3. `jobs` claims a batch and loads what its fetch needs. `skipping` spots ads, logout links and traps.
4. `fetch` requests each URL at its host's pace, in a thread.
5. `parse` turns a body into a page, its links and its terms.
6. `commit` stores a group of those and queues them for the indexer. `expansion` adds their links to the frontier.
7. `finish` closes a crawl that has nothing left to fetch. Its first step, `prune`, removes the pages that are gone.

`report` and `why` tell the user what happened, to a crawl and to one URL.
"""
