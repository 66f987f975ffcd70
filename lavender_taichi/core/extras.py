"""Which packages are installed, and how to get those of an optional feature."""


def installed_versions(*packages: str) -> dict[str, str]:
    """Those that are missing are left out."""
    from importlib.metadata import distributions

    found = {name: next(iter(distributions(name=name)), None) for name in packages}
    return {name: package.version for name, package in found.items() if package}


def install_command(extra: str) -> str:
    """A command for any shell and folder. It names the packages, as no index serves this one."""
    from importlib.metadata import PackageNotFoundError, requires

    try:
        required = [line.partition(";") for line in requires("lavender_taichi") or ()]
    except PackageNotFoundError:  # it runs from a checkout
        return f'pip install -e ".[{extra}]"'
    wanted = (package.strip() for package, _, marker in required if f'"{extra}"' in marker)
    return "pip install " + " ".join(f'"{package}"' for package in wanted)
