"""What recorded outcomes and the owner's feedback teach."""
