"""Run each case of one runtime before and after its fix, and compare the arrays that it leaves."""

import contextlib
import io
import sys

from tests.fix.runtime_cases import CASES


def arrays(source):
    names = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(source, names)
    return {
        name: value.tolist()
        for name, value in names.items()
        if hasattr(value, "tolist") and hasattr(value, "dtype") and not callable(value)
    }


if __name__ == "__main__":
    for name, case in CASES.items():
        if case.runtime == sys.argv[1] and case.before != case.after:
            assert arrays(case.before) == arrays(case.after), name
            print("compared", name)
