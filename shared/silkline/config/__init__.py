"""Settings: what they are (`schema`) and where they come from (`loading`)."""

from silkline.config.loading import load_settings
from silkline.config.schema import Settings

__all__ = ["Settings", "load_settings"]
