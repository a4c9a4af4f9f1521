"""What witnessed outcomes and the owner's feedback teach."""
