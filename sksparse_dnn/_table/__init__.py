"""From a user's table to a network's inputs and targets.

A field is one variable that a column yields. Most columns yield one, but a date yields
several, such as its trend and its weekday. A level is a known value of a category
field, and a gap is a missing value.
"""
