"""The congestion controls, one in each module."""
