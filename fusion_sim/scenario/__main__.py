"""Prints the scenario reference, for docs/scenario-reference.md."""

from fusion_sim.scenario.manual import reference_page

if __name__ == "__main__":
    print(reference_page(), end="")
