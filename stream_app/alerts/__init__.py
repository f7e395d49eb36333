"""Alerts: events become marks, marks are counted by subject, and alerts go to their topic and to webhooks."""
