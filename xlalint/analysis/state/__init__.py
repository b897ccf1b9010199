"""What the interpreter knows on one path: its values, and the state of the device's work."""
