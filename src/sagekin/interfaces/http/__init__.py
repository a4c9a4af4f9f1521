"""What `serve` offers on loopback."""
