"""Records the Triton launches of a Python program, with no GPU, for racefree to verify.

The modules here are no public interface. Use `racefree triton` or `pytest --racefree`.
"""
