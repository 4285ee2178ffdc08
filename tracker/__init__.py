"""Image in, box out."""
