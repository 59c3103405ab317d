"""Reports on the state of the memory: its status, the doctor's findings and the devices."""
