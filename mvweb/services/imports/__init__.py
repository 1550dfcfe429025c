"""From a source to a changed catalogue: stage, plan, guard and apply."""
