"""How the gate and the tools say no."""


class Refusal(Exception):
    """A call cannot be accepted. The message tells the planner what to do about it."""
