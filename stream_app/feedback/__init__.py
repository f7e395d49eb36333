"""The review queue and moderators' verdicts, as the topics give them. The page and the export share this."""
