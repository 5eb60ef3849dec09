"""What every other package needs: errors, limits, text, files, arrays and threads."""
