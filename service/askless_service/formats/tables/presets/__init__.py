"""The layouts that known tools write, each as roles for a table's columns."""
