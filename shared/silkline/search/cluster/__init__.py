"""Searches in OpenSearch. The cluster matches, counts and shortlists, and we look closely at the shortlist.

It reads top-down in `searcher`. A process holds nothing for each document.
"""
