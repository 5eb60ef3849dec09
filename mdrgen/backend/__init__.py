"""From a program to what ships: its table, its C, its radio links and its battery life."""
