"""The database, the stored files, and their locks and backups."""
