"""What the team learns from its own searches: samples, the canary comparison and knowledge health."""
