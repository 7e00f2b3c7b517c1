description: The reference under a hidden system prompt.
variants: [pirate, tutor, concierge]
