"""Decides which pages leave the index. docs/crawling.md states the rule.

While a crawl runs it takes nothing away: `staging` defers each change that would. When it closes, `findings` says
what became of each known page, `brake` chooses what to hold, and `applying` makes the rest, in a way that `undo` can
take back.
"""
