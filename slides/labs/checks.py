"""What checks your answers."""

from contextlib import contextmanager


@contextmanager
def checking(*answers):
    """Say how the answers fare in the block, in place of any error."""
    is_blank = any(answer is ... for answer in answers)
    verdict = "Right."
    try:
        yield
    except NotImplementedError:
        is_blank = True
    except AssertionError as hint:
        verdict = f"Not quite. {hint}"
    except Exception as error:
        verdict = f"Not quite. Using your answer gave {type(error).__name__}: {error}"
    print("Not yet. Fill in this exercise, and any that it builds on." if is_blank else verdict)
