"""How pages get into OpenSearch, and how a project moves there and back."""
