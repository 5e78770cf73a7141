"""The one way in which strategies are evaluated: train, play blocks of runs, and judge them."""
