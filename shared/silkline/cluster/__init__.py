"""How we talk to OpenSearch. Importing `client` loads opensearch-py, so do that only for a project that is there."""
