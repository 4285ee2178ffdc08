"""The TwinCAT 3 side of the ADS link, and the structures that cross it."""
