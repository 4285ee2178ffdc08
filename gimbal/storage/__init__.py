"""Users' files: tables, TOML, boxes and video."""
