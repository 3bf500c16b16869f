"""The main job: candidates, budgets, the choice, and its evidence."""
