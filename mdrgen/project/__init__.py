"""What users keep: deployment files, output folders, and the way from one to the other."""
