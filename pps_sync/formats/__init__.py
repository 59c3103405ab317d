"""Pure conversions between bytes and records. Nothing here touches a disk or a clock."""
