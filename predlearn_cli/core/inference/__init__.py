"""What held-out predictions say: metrics, and how sure they are."""
