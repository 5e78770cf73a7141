"""The software that the numbers depend on. NumPy does not promise to keep its random streams."""

from importlib.metadata import version


def versions() -> dict[str, str]:
    return {name: version(name) for name in ("fusion-sim", "numpy", "scipy", "scikit-learn")}
