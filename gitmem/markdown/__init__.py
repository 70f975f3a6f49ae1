"""Pure text: entries, wiki pages, edits and the merge. Nothing here does I/O."""
