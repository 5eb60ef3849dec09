"""Read sensor logs as loggers and spreadsheets write them."""
