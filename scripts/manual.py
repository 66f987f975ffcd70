"""The hooks of `mkdocs build`: pages that are made from other files, and equations as MathML."""

import inspect
import json
import re
from collections.abc import Iterator
from contextlib import closing
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill
from types import ModuleType
from typing import Any

import griffe
from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from pydantic import BaseModel

import lavender_taichi as lt
from lavender_taichi import locomotion, recording, rl, runtime, viewer
from lavender_taichi.core.enums import Cone, Integrator
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.randomness import Random
from lavender_taichi.env.vector import BatchedEnv

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {"index.md": "README.md", "contributing.md": "CONTRIBUTING.md"}
LIVE_PAGE = "quadruped.html"
HANDLES = "lavender_taichi.scene.handles"
MOST_METHODS_ON_A_SHARED_PAGE = 10
NEVER_MADE_BY_HAND = (
    *(lt.Snapshot, runtime.Observation, viewer.Control, viewer.Target, rl.Policy),
    *(BatchedEnv, Random),
)


class MadeMethods(griffe.Extension):
    """The handles make their parameters' getters and setters, which the source does not show."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if not cls.path.startswith(HANDLES):
            return
        for name, method in vars(griffe.dynamic_import(cls.path)).items():
            if inspect.isfunction(method) and name not in cls.functions:
                made = griffe.Function(name, lineno=cls.endlineno)
                made.docstring = griffe.Docstring(method.__doc__ or "", parent=made)
                for each in inspect.signature(method).parameters.values():
                    default = None if each.default is each.empty else repr(each.default)
                    kind = griffe.ParameterKind[each.kind.name.lower()]
                    made.parameters.add(griffe.Parameter(each.name, kind=kind, default=default))
                cls.set_member(name, made)


def _public(module: ModuleType) -> list[Any]:
    """Its `__all__`, or else its own classes."""
    classes = [c for c in vars(module).values() if inspect.isclass(c)]
    own = [c.__name__ for c in classes if c.__module__ == module.__name__ and c.__name__[0] != "_"]
    things = (getattr(module, name) for name in getattr(module, "__all__", own))
    return [thing for thing in things if inspect.isclass(thing) or inspect.isfunction(thing)]


def _is_large(thing: Any) -> bool:
    methods = [
        name
        for name, member in inspect.getmembers(thing, inspect.isfunction)
        if name[0] != "_" and member.__module__.startswith(lt.__name__)
    ]
    return len(methods) > MOST_METHODS_ON_A_SHARED_PAGE


def _settings_entry(kind: type[BaseModel]) -> str:
    """Its source has no signature to read: the keys are the fields of all its bases."""
    keys = [
        key if field.is_required() else f"{key}={getattr(field.default, 'value', field.default)!r}"
        for key, field in sorted(kind.model_fields.items(), key=lambda f: not f[1].is_required())
    ]
    call = fill(f"{kind.__name__}({', '.join(keys)})", 100, subsequent_indent="    ")
    return f"## {kind.__name__}\n\n```python\n{call}\n```\n\n{inspect.getdoc(kind)}\n"


def _entry(thing: Any, **options: Any) -> str:
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return _settings_entry(thing)
    if inspect.isclass(thing) and issubclass(thing, Enum):
        members = ", ".join(f"`{name}`" for name in thing.__members__)
        return f"## {thing.__name__}\n\n{inspect.getdoc(thing)}\n\nMembers: {members}\n"
    is_handle = thing.__module__.startswith(HANDLES)
    options["merge_init_into_class"] = not (is_handle or thing in NEVER_MADE_BY_HAND)
    made = _made_methods(thing)
    options["filters"] = ["!^_", *(f"!^{name}$" for name in made)]
    heading = "#" * (options.get("heading_level", 2) + 1)
    return (
        f"::: {thing.__module__}.{thing.__name__}\n    options: {json.dumps(options)}\n"
        + "".join(_method_entry(heading, name, method) for name, method in made.items())
    )


def _made_methods(thing: Any) -> dict[str, Any]:
    """Those whose signatures come from a declaration or a parameter, and are not in the source."""
    return {
        name: method
        for name, method in inspect.getmembers(thing, inspect.isfunction)
        if "__signature__" in vars(method) or "<locals>" in method.__qualname__
        if name[0] != "_"
    }


def _method_entry(heading: str, name: str, method: Any) -> str:
    _, *parameters = inspect.signature(method).parameters.values()
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    call = fill(f"{name}{plain}", 100, subsequent_indent="    ")
    return f"\n{heading} {name}\n\n```python\n{call}\n```\n\n{inspect.getdoc(method)}\n"


def _reference() -> Iterator[tuple[str, str]]:
    """The title and the text of each page. docs/reference.md says the same in words."""
    ours = (lt, lt.morphs, lt.options, runtime, recording, viewer, rl, locomotion)
    modules = (*ours, locomotion.rewards)
    groups = {module.__name__: (module.__doc__, _public(module)) for module in modules}
    groups["Handed out"] = (
        "Types that calls return and options hold. There is no need to import them.",
        [BatchedEnv, Random, Cone, Integrator],
    )
    for title, (summary, things) in groups.items():
        small = [_entry(thing) for thing in things if not _is_large(thing)]
        yield title, "\n".join([f"# {title}\n\n{summary}\n", *small])
        for thing in filter(_is_large, things):
            yield thing.__name__, _entry(thing, heading_level=1)


def _walking_quadruped() -> bytes:
    """Its policy is the actor of this run after 4 million steps, stored without the options:

    lavender train QuadrupedCommand --seed 0 --set total_steps=5000000 \\
        --set options.horizon=1080 --set "options.randomize={noise: 0, delay: 0}"
    """
    lt.init(backend=lt.cpu)
    backends.current().compiles_ahead = False
    policy = rl.load_policy(ROOT / "scripts" / "quadruped.npz")
    with closing(policy.make_vec()) as envs, TemporaryDirectory() as folder:
        envs.reset(seed=0)
        envs.sim.scene.export_html(page := Path(folder, LIVE_PAGE), policy)
        return page.read_bytes()


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name, source in FROM_THE_ROOT.items():
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        text = text.replace("](CONTRIBUTING.md", "](contributing.md")
        files.append(File.generated(config, name, content=text))
    files.append(File.generated(config, LIVE_PAGE, content=_walking_quadruped()))
    assert config.nav
    for title, text in _reference():
        name = f"reference/{title.replace(' ', '-')}.md"
        files.append(File.generated(config, name, content=text))
        config.nav[-1]["Reference"].append({title: name})


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Browsers set MathML themselves, so no script or font has to be loaded."""
    markdown = markdown.replace("](../CONTRIBUTING.md", "](contributing.md")
    frame = f'<iframe class="live" src="{LIVE_PAGE}" title="A walking quadruped"></iframe>'
    markdown = markdown.replace("<!-- the live page -->", frame)
    return re.sub(
        r"^```math\n(.*?)\n```$",
        lambda found: f"<div>{convert(found[1], display='block')}</div>",
        markdown,
        flags=re.DOTALL | re.MULTILINE,
    )
