"""From evidence to an answer: the prompt, and the models that read it."""
