"""What deserves the model's time, and how much of that time there is. No language model runs."""
