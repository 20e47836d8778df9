"""The Chalice app."""

from silkline.config import load_settings
from silkline.engine.installation import Installation
from silkline.web.app import create_app

app = create_app(Installation(load_settings()))
