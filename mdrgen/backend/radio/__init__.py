"""What motes say to each other: who pushes and who asks, and what a packet means."""
