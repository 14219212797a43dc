"""The one exception that swjax raises for bad input."""


class InputError(ValueError):
    """A setting, file or folder that swjax cannot use. The message is one line and names the cause.

    Example:
        >>> import swjax
        >>> swjax.regular("5x1")
        Traceback (most recent call last):
        swjax.errors.InputError: layers='5x1' needs at least two layers, the input and the output
    """
