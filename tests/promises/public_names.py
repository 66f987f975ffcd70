"""Lists what a program or a config may name. Run on a release, it prints that release's listing.

Each entry is the words of a signature: `name` is required, `name=1` has that default, `name=?` may
be left out, and those after `*` have no order. Members, keys, flags and choices are all like that.
"""

import ast
import inspect
import json
import textwrap
from enum import Enum
from pkgutil import resolve_name

import gymnasium
import typer
from gymnasium.envs.registration import load_env_creator
from pydantic import BaseModel
from typer.testing import CliRunner

import lavender_taichi as lt
from lavender_taichi.cli import app

OURS = "lavender_taichi"
_PROTOCOLS = {"__call__", "__contains__", "__enter__", "__exit__", "__getitem__", "__iter__"}
_PROTOCOLS |= {"__len__"}
# Users get these from calls, and never make them.
_HANDED_OUT = {"Actuator", "Camera", "Entity", "Joint", "Link", "Sensor", "Site", "Tendon"}
_HANDED_OUT |= {"BatchedEnv", "Control", "Observation", "Policy", "Random", "Snapshot", "Target"}


def offered():
    """The paths that the manual offers. The last four are reached through what others return."""
    paths = [f"{OURS}:{name}" for name in lt.__all__]
    for module in (lt.morphs, lt.options):
        classes = inspect.getmembers(module, inspect.isclass)
        paths += [f"{module.__name__}:{n}" for n, c in classes if c.__module__ == module.__name__]
    for package in (f"{OURS}.{name}" for name in ("runtime", "recording", "viewer", "rl")):
        paths += [f"{package}:{name}" for name in resolve_name(package).__all__]
    others = "compiler:compile_model loaders:load_mjcf loaders.mjcf:mjcf_problems cli:main"
    others += " env.vector:BatchedEnv env.randomness:Random core.enums:Cone core.enums:Integrator"
    return paths + [f"{OURS}.{path}" for path in others.split()]


def listing(paths):
    entries = {"paths": _optional(paths), "tasks": _optional(lt.list_envs())}
    for path in paths:
        try:
            thing = resolve_name(path)
        except (ImportError, AttributeError):
            entries["paths"].remove(f"{path}=?")
        else:
            entries |= _of_object(path.removeprefix(OURS).lstrip(".:"), thing)
    for task in lt.list_envs():
        if isinstance(entry_point := gymnasium.spec(task).entry_point, str):
            entries[f"options of {task}"] = _signature(load_env_creator(entry_point))
    schema = json.loads(CliRunner().invoke(app, ["schema"]).stdout)
    entries |= _keys("config", schema["else"], schema["$defs"], set())
    entries |= _of_object("training settings", resolve_name(f"{OURS}.rl.config:TrainingConfig"))
    return entries | dict(_commands())


def _optional(names):
    return ["*", *(f"{name}=?" for name in names)]


def _text(value):
    """The same for values that a caller cannot tell apart, such as 1 and 1.0."""
    if isinstance(value, Enum):
        return _text(value.value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    return repr(value) if isinstance(value, str | int | float | None) else "?"


def _signature(function):
    words = []
    for each in inspect.signature(function).parameters.values():
        if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) and "*" not in words:
            words.append("*")
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append("*args=?" if each.kind is each.VAR_POSITIONAL else "**keywords=?")
        elif each.name != "self":
            default = "" if each.default is each.empty else f"={_text(each.default)}"
            words.append(each.name + default)
    return words


def _of_object(name, thing):
    if not inspect.isclass(thing):
        return {f"{name}()": _signature(thing)} if callable(thing) else {}
    if issubclass(thing, Enum):
        return {name: ["*", *(f"{key}={_text(v)}" for key, v in thing.__members__.items())]}
    own = [base for base in thing.__mro__ if base.__module__.startswith(OURS)]
    named = [b.__name__ for b in thing.__mro__[1:] if b not in own or b.__name__ in lt.__all__]
    entries = {f"bases of {name}": _optional(sorted({*named} - {"object", "Generic", "ABC"}))}
    if issubclass(thing, BaseModel):
        fields = thing.model_fields.items()
        words = (key if f.is_required() else f"{key}={_text(f.default)}" for key, f in fields)
        entries[f"{name}()"] = list(words) if thing in (lt.PD, lt.SensorConfig) else ["*", *words]
    elif not issubclass(thing, Exception) and thing.__name__ not in _HANDED_OUT:
        entries[f"{name}()"] = _signature(thing)
    members = {key for base in own for key in _members(base) if key[0] != "_" or key in _PROTOCOLS}
    members = sorted(members - {"model_config", "model_post_init"})
    found = {key: getattr(thing, key, None) for key in members}
    settable = [f"set {key}" for key in members if getattr(found[key], "fset", None)]
    entries[name] = _optional(members + settable)
    methods = {key: each for key, each in found.items() if inspect.isroutine(each)}
    methods = {key: each for key, each in methods.items() if callable(each)}
    return entries | {f"{name}.{key}()": _signature(each) for key, each in methods.items()}


def _members(kind):
    yield from (*vars(kind), *vars(kind).get("__annotations__", ()))
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_set and ast.unparse(node.value) == "self":
            yield node.attr


def _keys(path, schema, definitions, above):
    if reference := schema.get("$ref"):
        target = definitions[reference.rpartition("/")[2]]
        return {} if reference in above else _keys(path, target, definitions, above | {reference})
    entries, below = {}, [(path, each) for each in schema.get("anyOf", ())]
    if "enum" in schema:
        entries[f"choices of {path}"] = _optional(schema["enum"])
    if keys := schema.get("properties"):
        defaults = {key: _text(each.get("default", ...)) for key, each in keys.items()}
        required = schema.get("required", ())
        entries[path] = ["*", *(k if k in required else f"{k}={defaults[k]}" for k in keys)]
        below += [(f"{path}.{key}", each) for key, each in keys.items()]
    for case in schema.get("allOf", ()):
        if "then" in case and (kinds := case["if"]["properties"]["type"].get("anyOf")):
            below.append((f"{path}({kinds[0]['enum'][0]})", case["then"]))
    below += [(f"{path}.*", schema.get(key)) for key in ("items", "additionalProperties")]
    for place, each in below:
        entries |= _keys(place, each, definitions, above) if isinstance(each, dict) else {}
    return entries


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        arguments, flags = [], []
        for each in command.params:
            default = "" if each.required else f"={_text(each.default)}"
            if each.param_type_name == "argument":
                arguments.append(f"argument {len(arguments) + 1}{default}")
            else:
                flags += [flag + default for flag in (*each.opts, *each.secondary_opts)]
        yield f"lavender {name}", [*arguments, "*", *flags]


if __name__ == "__main__":
    lines = (f"{json.dumps(key)}: {json.dumps(words)}" for key, words in listing(offered()).items())
    print("{\n" + ",\n".join(lines) + "\n}")
