"""Small refiners that improve a turn step by step, after SAGE's IRP. None uses the model."""
