"""swjax."""
