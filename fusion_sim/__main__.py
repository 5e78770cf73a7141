"""`python -m fusion_sim`."""

from fusion_sim.cli import main

if __name__ == "__main__":
    main()
