"""Our shortcuts through LibCST's nodes give what LibCST does."""

import libcst as cst
import pytest

from xlalint.analysis.python.syntax import unquoted


@pytest.mark.parametrize("prefix", ["", "r", "U", "Rb", "bR"])
@pytest.mark.parametrize("quote", ["'", '"', "'''", '"""'])
@pytest.mark.parametrize("text", ["", "b", "ru", r"a\n", "{other}", "{other}{other}x"])
def test_a_string_loses_its_prefix_and_quotes(prefix, quote, text):
    text = text.format(other="'" if '"' in quote else '"')
    string = cst.parse_expression(f"{prefix}{quote}{text}{quote}")
    assert unquoted(string) == string.raw_value == text
