"""`lavender check TASK`. Heavy imports are inside, so that `--help` is quick."""

import re
from collections.abc import Sequence
from pathlib import Path

from lavender_taichi.core.files import is_file
from lavender_taichi.env.task_ids import BUNDLED_TASKS


def names_a_task(given: str) -> bool:
    from lavender_taichi.core.validation import nearest

    is_bundled = given.isidentifier() and bool(nearest(given, BUNDLED_TASKS, likeness=0.8))
    is_like_one = is_bundled or re.search(r"-v\d+$|:\w+$", given) is not None
    return is_like_one and not is_file(Path(given))


def check_named_task(given: str, overrides: Sequence[str]) -> bool:
    from lavender_taichi.cli.task_report import print_checklist
    from lavender_taichi.env import registry
    from lavender_taichi.env.checklist import check_task
    from lavender_taichi.rl.config import load_options
    from lavender_taichi.rl.tasks import misfit_options_reported, task_class, task_name

    name, options = task_name(given, Path.cwd()), load_options(overrides)
    kind = task_class(name)
    if name not in BUNDLED_TASKS:
        name = f"own{len(registry.list_envs())}/Task-v0"  # its own may be taken, or not fit an id
        registry.register(name, kind)
    with misfit_options_reported(kind):
        result = check_task(name, **options)
    result.task = given
    print_checklist(result)
    return result.passed
