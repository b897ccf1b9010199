"""Spell a generated program as source text, in one of several equivalent ways."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.oracle.grammar import Block, Body, Program

MAIN_FILE = "program.py"
TOOLS_FILE = "tools.py"

_XM = "torch_xla.core.xla_model"
_PL = "torch_xla.distributed.parallel_loader"
_API = {
    "clock": "time.perf_counter",
    "matmul": "torch.matmul",
    "ones": "torch.ones",
    "rand": "torch.rand",
    "get_device": "torch_xla.device",
    "sync": "torch_xla.sync",
    "step": "torch_xla.step",
    "mark_step": f"{_XM}.mark_step",
    "wait": f"{_XM}.wait_device_ops",
    "unlazy": f"{_XM}.unlazy",
    "add_closure": f"{_XM}.add_step_closure",
    "optimizer_step": f"{_XM}.optimizer_step",
    "DeviceLoader": f"{_PL}.MpDeviceLoader",
    "DataLoader": "torch.utils.data.DataLoader",
    "no_grad": "torch.no_grad",
    "SGD": "torch.optim.SGD",
    **{name: f"torch.nn.{name}" for name in ("Module", "Linear", "ReLU", "Sequential")},
}
_MODULE_ALIASES = {
    "time": "tm",
    "torch": "th",
    "torch_xla": "lazy",
    _XM: "model_api",
    _PL: "loader_api",
    "torch.nn": "layers",
    "torch.optim": "optim",
    "torch.utils.data": "data_api",
}
_USUAL_ALIASES = {_XM: "xm", _PL: "pl"}
_NAMES = (
    *("a", "b", "c", "s", "device", "value", "flags", "product", "settle", "fetch", "now"),
    *("Stopwatch", "main", "Net", "model", "optimizer", "batches", "batch"),
)
_NUMBERED = ("start", "elapsed", "watch", "helper", "moved")
_STATE = "{a}, {b}, {c}, {s}"

# A clock read in one of these is seen at the line that leads to it.
CLOCK_WRAPPERS = frozenset({"now", "start", "stop", "__enter__", "__exit__"})

_TOOLS = {
    "product": ["def {product}(left, right):", "    return left @ right"],
    "settle": ["def {settle}():", "    {sync}()", "    {wait}()"],
    "fetch": ["def {fetch}(tensor):", "    return tensor.item()"],
    "now": ["def {now}():", "    return {clock}()"],
    "Stopwatch": [
        "class {Stopwatch}:",
        "    def start(self):",
        "        self.began = {clock}()",
        "    def stop(self):",
        "        print({clock}() - self.began)",
        "    def __enter__(self):",
        "        self.start()",
        "    def __exit__(self, *error):",
        "        self.stop()",
    ],
    "Net": [
        "class {Net}({Module}):",
        "    def __init__(self):",
        "        super().__init__()",
        "        self.layer = {Linear}(2, 2)",
        "    def forward(self, inputs):",
        "        return self.layer(inputs).relu()",
    ],
}
_NETWORKS = {"layers": "{Sequential}({Linear}(2, 2), {ReLU}())", "class": "{Net}()"}
_UPDATES = {
    "plain": "{optimizer}.step()",
    "optimizer_step": "{optimizer_step}({optimizer})",
    "with barrier": "{optimizer_step}({optimizer}, barrier=True)",
}
_SET_UP = [
    "{device} = {get_device}()",
    "{a} = {ones}(2, 2).to({device})",
    "{b} = {ones}(2, 2).to({device})",
    "{c} = {ones}(2, 2).to({device})",
    "{s} = {ones}(()).to({device})",
]


@dataclass(frozen=True)
class Style:
    """None of these changes what the program does."""

    imports: str = "usual"  # or dotted, aliased, direct
    renamed: bool = False
    reformatted: bool = False
    lines_in_helpers: bool = False
    tools_in_module: bool = False


@dataclass(frozen=True)
class Text:
    """A line of source. Its tag is the same in every style."""

    tag: str
    code: str

    def indented(self) -> Text:
        return Text(self.tag, f"    {self.code}")


@dataclass
class Rendering:
    files: dict[str, list[Text]]

    def source(self, name: str = MAIN_FILE) -> str:
        return "".join(f"{line.code}\n" for line in self.files[name])

    def tag(self, name: str, row: int) -> str:
        return self.files[name][row - 1].tag


def render(program: Program, style: Style = Style()) -> Rendering:
    return _Renderer(style).render(program)


def _tagged(tag: str, *lines: str) -> list[Text]:
    return [Text(f"{tag}:{index}", line) for index, line in enumerate(lines)]


def _globals(program: Program, used: str) -> list[Text]:
    lines = {
        "{model}": f"{{model}} = {_NETWORKS[program.network]}.to({{get_device}}())",
        "{optimizer}": "{optimizer} = {SGD}({model}.parameters(), lr=0.1)",
        "{batches}": "{batches} = {DataLoader}({ones}(8, 2), batch_size=2)",
    }
    return [Text(name, line) for name, line in lines.items() if name in used]


def _indented(lines: list[Text]) -> list[Text]:
    return [line.indented() for line in lines] or [Text("", "    pass")]


@dataclass
class _Renderer:
    style: Style
    helpers: list[Text] = field(default_factory=list)
    moved: list[Text] = field(default_factory=list)
    count: int = 0

    def render(self, program: Program) -> Rendering:
        body = _tagged("set-up", *_SET_UP) + self._body(program.body, "0")
        if program.in_main:
            body = [Text("", "def {main}():"), *_indented(body), Text("", "{main}()")]
        body = self.helpers + body
        body = _globals(program, "".join(line.code for line in body)) + body
        used = "".join(line.code for line in body + self.moved)
        tools = [
            line
            for name, lines in _TOOLS.items()
            if f"{{{name}}}" in used
            for line in _tagged(name, *lines)
        ] + self.moved
        used += "".join(line.code for line in tools)
        head = [Text("", line) for line in self._imports(used)]
        if "{flags}" in used:
            body.insert(0, Text("", "{flags} = sys.argv[1:]"))
        if self.style.tools_in_module and tools:
            names = re.findall(r"^(?:def|class) (\{\w+\})", "\n".join(t.code for t in tools), re.M)
            link = Text("", f"from tools import {', '.join(names)}")
            files = {MAIN_FILE: [*head, link, *body], TOOLS_FILE: head + tools}
        else:
            files = {MAIN_FILE: head + tools + body}
        return Rendering({name: list(self._spelt(lines)) for name, lines in files.items()})

    def _body(self, body: Body, tag: str) -> list[Text]:
        return [
            line
            for index, one in enumerate(body)
            for line in (self._line if isinstance(one, str) else self._block)(one, f"{tag}.{index}")
        ]

    def _line(self, code: str, tag: str) -> list[Text]:
        if not self.style.lines_in_helpers or "+=" in code:
            return [Text(tag, code)]
        target, equals, expression = code.rpartition(" = ")
        used = ", ".join(dict.fromkeys(re.findall(r"\{(?:a|b|c|s|device|model)\}", expression)))
        call = f"{self._numbered('moved')}({used})"
        self.moved += [
            Text("", f"def {call}:"),
            Text(tag, f"    {equals and 'return '}{expression}"),
        ]
        return [Text(tag, f"{target}{equals}{call}")]

    def _block(self, block: Block, tag: str) -> list[Text]:
        body = self._body(block.body, tag)
        if block.kind == "timer":
            return self._timer(str(block.detail), body, tag)
        if block.kind == "helper":
            call = f"{self._numbered('helper')}({{device}}, {_STATE})"
            ending = Text(f"{tag}:return", f"return {_STATE}")
            self.helpers += [Text("", f"def {call}:"), *_indented([*body, ending])]
            return [Text(tag, f"{_STATE} = {call}")]
        if block.kind == "train":
            first = (
                "{optimizer}.zero_grad()",
                "{s} = {model}({a}.detach()).sum()",
                "{s}.backward()",
            )
            return _tagged(tag, *first) + body + _tagged(f"{tag}:end", _UPDATES[str(block.detail)])
        if block.kind == "loader" and block.detail == "device":
            return [Text(tag, "for {a} in {DeviceLoader}({batches}, {device}):"), *_indented(body)]
        if block.kind == "loader":
            body.insert(0, Text(f"{tag}:upload", "{a} = {batch}.to({device})"))
        opening = {
            "loader": "for {batch} in {batches}:",
            "no_grad": "with {no_grad}():",
            "step": "with {step}():",
            "loop": f"for _ in range({block.detail}):",
            "branch": f'if {{flags}}[{block.detail}] == "on":',
            "test": "if {s} > 4:",
        }[block.kind]
        lines = [Text(tag, opening), *_indented(body)]
        if block.otherwise:
            lines += [Text("", "else:"), *_indented(self._body(block.otherwise, f"{tag}.else"))]
        return lines

    def _timer(self, spelling: str, body: list[Text], tag: str) -> list[Text]:
        if spelling == "with":
            return [Text(tag, "with {Stopwatch}():"), *_indented(body)]
        if spelling == "methods":
            watch = self._numbered("watch")
            before = [f"{watch} = {{Stopwatch}}()", f"{watch}.start()"]
            after = [f"{watch}.stop()"]
        else:
            clock = "{clock}()" if spelling == "inline" else "{now}()"
            start, elapsed = self._numbered("start"), self._numbered("elapsed")
            before = [f"{start} = {clock}"]
            after = [f"{elapsed} = {clock} - {start}", f"print({elapsed})"]
        return _tagged(f"{tag}:start", *before) + body + _tagged(f"{tag}:stop", *after)

    def _numbered(self, name: str) -> str:
        self.count += 1
        return f"{{{name}{self.count}}}"

    def _imports(self, used: str) -> list[str]:
        api = {
            word: dotted.rsplit(".", 1) for word, dotted in _API.items() if f"{{{word}}}" in used
        }
        modules = sorted({module for module, _ in api.values()})
        if self.style.imports == "direct":
            lines = [f"from {module} import {name} as api_{w}" for w, (module, name) in api.items()]
        else:
            aliases = self._aliases()
            lines = [
                f"import {module} as {aliases[module]}" if module in aliases else f"import {module}"
                for module in modules
            ]
        return ["import sys", *lines] if "{flags}" in used else lines

    def _aliases(self) -> dict[str, str]:
        return {"usual": _USUAL_ALIASES, "aliased": _MODULE_ALIASES}.get(self.style.imports, {})

    def _spellings(self) -> dict[str, str]:
        own = [*_NAMES, *(f"{name}{n + 1}" for name in _NUMBERED for n in range(self.count))]
        words = {name: f"n{n}" if self.style.renamed else name for n, name in enumerate(own)}
        aliases = self._aliases()
        for word, dotted in _API.items():
            module, _, name = dotted.rpartition(".")
            direct = self.style.imports == "direct"
            words[word] = f"api_{word}" if direct else f"{aliases.get(module, module)}.{name}"
        return words

    def _spelt(self, lines: list[Text]) -> Iterator[Text]:
        words = self._spellings()
        for line in lines:
            code = line.code.format_map(words)
            for part in _reformatted(code) if self.style.reformatted else [code]:
                yield Text(line.tag, part)


def _reformatted(code: str) -> list[str]:
    """Tabs, other quotes, comments, blank lines, and a value in brackets on a line of its own."""
    code = code.replace("    ", "\t").replace('"', "'").replace(", ", " ,")
    target, equals, value = code.partition(" = ")
    if equals:
        return [f"{target}=(  # why not", f"   {value}", ")", ""]
    return [f"{code}  # a remark", "# and another"]
