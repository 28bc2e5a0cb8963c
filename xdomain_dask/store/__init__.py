"""The only code that knows a study's paths, file formats and format version."""
