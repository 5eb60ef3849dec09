"""What changes between two output folders, for whoever has to update the motes in the field."""
