"""The search page and the JSON API, as one Chalice app for the laptop and for Lambda."""
