"""What state the memory is in: status, the doctor and the devices."""
