"""The saved form of a fitted model, and a migration from each older one."""
