"""Routes, one file a resource, and what stands before them: access, limits and errors."""
