"""HTML, pictures and files, from tables and plain values. Nothing here sees a study."""
