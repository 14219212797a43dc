"""The pure functions that users `jit` and `vmap`, and how their trials reach the backends of a sweep."""
