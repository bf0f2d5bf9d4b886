"""Model in, frozen dataclass out."""
