"""What hooks bring into a conversation, and what they keep of it."""
