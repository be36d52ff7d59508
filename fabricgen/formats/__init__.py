"""Outside text to plain records, and back. Nothing here knows of a stage of the pipeline."""
