"""Work that the owner is not waiting for: schedules, standing orders, errands and the inbox."""
