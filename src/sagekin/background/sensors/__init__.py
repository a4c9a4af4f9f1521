"""What the agent perceives: folders, the machine, MQTT, and whatever a plugin adds."""
