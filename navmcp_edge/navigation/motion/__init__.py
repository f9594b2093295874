"""Turning, walking and recovering."""
