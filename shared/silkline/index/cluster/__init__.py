"""What PostgreSQL keeps of an index in OpenSearch, and the documents that are made from that."""
